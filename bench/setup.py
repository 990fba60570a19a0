"""Sets a site up through the API, on the door clip, and times how soon each step takes effect.

python -m bench.setup DATA

The baseline for a change is the same edit in doorpost.toml, followed by SIGHUP.
"""

import re
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import httpx2

from bench.hosts import wait_for
from bench.mediamtx import Player, mediamtx
from bench.rig import hardware, parser, rig
from doorpost.actions.setting_checks import MAX_SETTINGS
from stream.worker.status import workers

USERNAME, PASSWORD = "viewer", "s3cret"
CHANGES = 10


class Site:
    """`doorpost run`, as its admin sees it."""

    def __init__(self, api: httpx2.Client, link: str) -> None:
        self.api = api
        self._versions: dict[str, int] = {}
        first = {"ticket": link.rpartition("/")[2], "password": "correct horse"}
        api.headers["X-CSRF-Token"] = api.post("session/ticket", json=first).json()["csrf_token"]

    def save(self, name: str, value: Any) -> None:
        body = {"value": value, "version": self._versions.get(name, 0)}
        reply = self.api.put(f"settings/{name}", json=body).raise_for_status()
        self._versions[name] = reply.json()["version"]


@contextmanager
def running(env: dict[str, str], folder: Path) -> Iterator[tuple[Site, subprocess.Popen[bytes]]]:
    log, command = folder / "log", [sys.executable, "-m", "doorpost", "run"]
    env = env | {"DOORPOST_HTTP__PORT": "0"}
    with log.open("w") as file, subprocess.Popen(command, env=env, cwd=folder, stderr=file) as run:
        try:
            link = wait_for(lambda: re.search(r"(http\S+)#/welcome/\S+", log.read_text()), "a link")
            with httpx2.Client(base_url=f"{link[1]}api/v1", trust_env=False, timeout=60) as api:
                yield Site(api, link[0]), run
        finally:
            run.terminate()


def seconds(job: Callable[[], object]) -> float:
    started_s = time.monotonic()
    job()
    return time.monotonic() - started_s


def main() -> None:
    door = parser(__doc__).parse_args().data / "door"
    with (
        rig() as empty,
        TemporaryDirectory() as name,
        mediamtx((USERNAME, PASSWORD)) as server,
        closing(Player(door / "door.mp4", url := f"{server}/door")) as player,
    ):
        (file := Path(name, "doorpost.toml")).touch()
        camera = {"url": url, "username": USERNAME, "password": PASSWORD}

        def await_scene(camera_name: str, scene: str) -> None:
            def has_it() -> bool:
                cameras = (each for w in workers(empty.host.redis) for each in w.cameras)
                return any((each.name, each.scene) == (camera_name, scene) for each in cameras)

            wait_for(has_it, "the worker")

        def change_in_console(scene: str) -> None:
            site.save("cameras.door", camera | {"scene": scene})
            await_scene("door", scene)

        def change_in_file(scene: str) -> None:
            keys = "".join(f'{key} = "{each}"\n' for key, each in camera.items())
            file.write_text(f'[cameras.old]\n{keys}scene = "{scene}"')
            process.send_signal(signal.SIGHUP)
            await_scene("old", scene)

        def report(what: str, change: Callable[[str], None]) -> None:
            scenes = ("access", "attendance") * (CHANGES // 2)
            times_s = [seconds(lambda: change(scene)) for scene in scenes]  # noqa: B023
            print(f"{what}: median {median(times_s):.1f} s, slowest {max(times_s):.1f} s")

        print(hardware())
        started_s = time.monotonic()
        with running(empty.env, Path(name)) as (site, process):
            print(f"Signed in after {time.monotonic() - started_s:.1f} s")
            site.save("timezone", "Europe/Berlin")
            change_in_console("attendance")
            for photo in sorted((door / "people").rglob("*.jpg")):
                site.api.post(f"people/{photo.stem}/photos", content=photo.read_bytes())
            player.play()
            named = {"type": "recognized"}
            wait_for(lambda: site.api.get("events", params=named).json()["events"], "a name")
            print(f"The first passer named after {time.monotonic() - started_s:.1f} s")

            player.idle.wait()
            report("A change by SIGHUP", change_in_file)
            report("A change in the console", change_in_console)
            for number in range(MAX_SETTINGS - 2):
                site.save(f"shifts.s{number}", {"start": "06:00", "end": "14:00"})
            report(f"The same, with {MAX_SETTINGS} settings", change_in_console)
            print(f"Listing them: {seconds(lambda: site.api.get('settings')):.2f} s")


if __name__ == "__main__":
    main()
