"""Released versions, installed from git into a cache."""

import os
import subprocess
import sys
from pathlib import Path

from filelock import FileLock

ROOT = Path(__file__).parents[2]
RELEASES = ["0718192"]


def installed(commit):
    """A folder for PYTHONPATH. It borrows our libraries."""
    folder = ROOT / ".cache" / "releases" / commit
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not (folder / "bin").exists():
            options = [
                "--quiet",
                "--no-deps",
                "--no-build-isolation",
                "--upgrade",
                "--target",
                folder,
            ]
            pip = [
                sys.executable,
                "-m",
                "pip",
                "install",
                *options,
                f"git+{ROOT.as_uri()}@{commit}",
            ]
            subprocess.run(pip, check=True, env=os.environ | {"PYTHONPATH": ""})
    return folder
