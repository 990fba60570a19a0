"""A copy of a built site, with its service running and a browser signed in."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx2
import psutil

from bench import history
from bench.hosts import ROOT, WAIT_TIMEOUT_S, wait_for
from bench.mediamtx import free_port
from bench.timings.building import known_values
from bench.timings.console import Console, opened_console
from doorpost.web.app import API

PEOPLE_A_CAMERA = 125
IDLE_PERCENT = 10
MAX_SETTLING_S = 60


class Site:
    """`known` holds the values that steps refer to, and they add to it."""

    def __init__(
        self, folder: Path, known: dict[str, str], cameras: int, limit_s: float, stack: ExitStack
    ) -> None:
        self.folder, self.known, self.limit_s = folder, known, limit_s
        self._cameras, self._stack, self._port = cameras, stack, free_port()
        self._url = f"http://127.0.0.1:{self._port}"
        self.client = stack.enter_context(
            httpx2.Client(base_url=self._url, timeout=limit_s, trust_env=False)
        )

    @property
    def env(self) -> dict[str, str]:
        """With it, a command in the folder uses this site's stores, and no others."""
        env = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("DOORPOST_") or name == "DOORPOST_MODELS_DIR"
        }
        return env | {"DOORPOST_HTTP__PORT": str(self._port), "PYTHONPATH": str(ROOT)}

    def start(self) -> None:
        """Its cameras are listed, but no worker watches them and takes the cores."""
        video = f"{self.known['data']}/lobby/idle.mp4"
        cameras = {f"DOORPOST_CAMERAS__DOOR{n}__URL": video for n in range(self._cameras)}
        started_s = time.monotonic()
        with (log := self.folder / "service.log").open("a") as output:
            self._service = psutil.Popen(
                [sys.executable, "-m", "doorpost", "serve"],
                cwd=self.folder,
                env=self.env | cameras,
                stdout=output,
                stderr=subprocess.STDOUT,
            )

        def is_ready() -> bool:
            if self._service.poll() is not None:
                raise RuntimeError(f"The service has ended: {log.read_text()}")
            return self.client.get("/readyz", timeout=WAIT_TIMEOUT_S).is_success

        wait_for(is_ready, "the service")
        self.start_s = time.monotonic() - started_s
        answer = self.client.get(f"{API}/openapi.json", timeout=WAIT_TIMEOUT_S)
        self.spec: dict[str, Any] = answer.json()

    def settle(self) -> float:
        """Waits out the checks that follow a start, and returns for how long."""
        started_s = time.monotonic()
        while self._service.cpu_percent(1) > IDLE_PERCENT:
            if time.monotonic() - started_s > MAX_SETTLING_S:
                break
        return time.monotonic() - started_s

    def stop(self) -> None:
        kill_tree(self._service)

    @cached_property
    def console(self) -> Console:
        return self._stack.enter_context(opened_console(self._url, self.known["ticket"]))

    def leave_console(self) -> None:
        """So that no page polls while something else is timed."""
        if "console" in vars(self):
            self.console.leave()

    def cpu_s(self) -> float:
        """So far, of the service and of the commands. Redis and the browser are left out."""
        own = os.times()
        return own.children_user + own.children_system + float(sum(self._service.cpu_times()[:4]))

    def filled(self, value: Any) -> Any:
        """With each `{name}` in its texts replaced. Raises KeyError for one that is not known."""
        if isinstance(value, dict):
            return {key: self.filled(each) for key, each in value.items()}
        if isinstance(value, list):
            return [*map(self.filled, value)]
        return value.format_map(self.known) if isinstance(value, str) else value


def kill_tree(process: psutil.Popen) -> None:
    for each in (*process.children(), process):
        with suppress(psutil.NoSuchProcess):
            each.kill()
    process.wait()


@contextmanager
def running(built: Path, data: Path, people: int, days: int, limit_s: float) -> Iterator[Site]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="doorpost-bench-")))
        shutil.copytree(built, folder, dirs_exist_ok=True)
        os.sync()  # or the first step that writes would wait for the copy
        host = stack.enter_context(history.installation(folder, people, days))
        host.backup_dir.mkdir(exist_ok=True)
        known = known_values(host, data.absolute(), days)
        site = Site(folder, known, max(people // PEOPLE_A_CAMERA, 1), limit_s, stack)
        site.start()
        stack.callback(site.stop)
        yield site
