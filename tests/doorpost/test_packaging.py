import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

from bench.films import write_video
from tests.support.command import names
from tests.support.films import passing
from tests.support.waiting import wait_until

ROOT = Path(__file__).parents[2]


def test_a_built_wheel_works_outside_the_checkout(host, redis, camera, stage, tmp_path):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True)
    venv.create(env := tmp_path / "env")
    pip = [sys.executable, "-m", "pip", "--python", env / "bin/python", "install", "--no-deps"]
    subprocess.run([*pip, *tmp_path.glob("*.whl")], check=True)
    # This lends it our libraries, and not the checkout: a folder on the path runs no .pth file.
    [packages] = env.glob("lib/*/site-packages")
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    (packages / "torch.py").write_text("raise AssertionError('the service imported torch')")
    host.program = [env / "bin/doorpost"]

    host.enrol(2)
    [event] = host.json("scan", write_video(tmp_path / "clip.mp4", passing(2)))
    assert event["person_id"] == "s2"
    stage.show(2)
    with host.running("run", camera.url):
        wait_until(lambda: names(redis) == ["s2"])
