"""Each kind of fault once, shared out between the two layouts."""

import os
import subprocess
import sys

import pytest

from bench.faults import FAULTS
from bench.postgres import initdb
from tests.support.servers import program

SINGLE = ["worker killed", "supervisor stopped", "Redis killed", "cameras frozen", "disk full"]
SINGLE += ["outbox refuses writes", "clock years behind", "start years ahead", "start in 1970"]
SINGLE += ["Redis damaged", "database damaged", "erasure killed", "restore killed"]
SHARES = {"single": SINGLE, "several": [name for name in FAULTS if name not in SINGLE]}


@pytest.mark.long
@pytest.mark.timeout(900)
@pytest.mark.parametrize("layout", SHARES)
def test_a_campaign_of_faults(layout, models_dir):
    if os.geteuid():
        pytest.skip("only root can mount the small disks")
    for name in ("mediamtx", "redis-server", initdb()):
        program(name)
    faults = [word for name in SHARES[layout] for word in ("--fault", name)]
    command = [program("unshare"), "--mount", sys.executable, "-m", "bench.faults"]
    env = os.environ | {"DOORPOST_MODELS_DIR": str(models_dir)}
    subprocess.run([*command, "--layout", layout, *faults], env=env, check=True)
