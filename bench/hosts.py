"""One host of a campaign: its service and commands, its clock, and a disk that can be filled."""

import errno
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import httpx2
import psutil
from prometheus_client.parser import text_string_to_metric_families

from bench.mediamtx import free_port
from doorpost.actions.alarms import STORE_ERRORS

WAIT_TIMEOUT_S = 120
DISK_MB = 400
ROOT = Path(__file__).parents[1]

Value = TypeVar("Value")


def wait_for(condition: Callable[[], Value | None], what: str) -> Value:
    deadline_s = time.monotonic() + WAIT_TIMEOUT_S
    while time.monotonic() < deadline_s:
        with suppress(*STORE_ERRORS, httpx2.TransportError):
            if value := condition():
                return value
        time.sleep(0.2)
    raise TimeoutError(f"Gave up waiting for {what}.")


class Host:
    """One Doorpost service, with its own small disk and a clock that can be stepped."""

    def __init__(self, folder: Path, command: str, env: dict[str, str], output: list[str]) -> None:
        """Mounts the disk, so the caller needs a mount namespace of its own."""
        self.folder, self._command, self._output = folder, command, output
        self._clock = folder.with_suffix(".clock")
        folder.mkdir()
        subprocess.run(
            ["mount", "-t", "tmpfs", "-o", f"size={DISK_MB}m", "disk", folder], check=True
        )
        self.step_clock(0)
        self.port = free_port()
        paths = str(ROOT / "bench/stepped_clock"), str(ROOT), env.get("PYTHONPATH", "")
        self._env = env | {
            "DOORPOST_DATA_DIR": str(folder),
            "DOORPOST_HTTP__PORT": str(self.port),
            "PYTHONPATH": os.pathsep.join(filter(None, paths)),
            "CLOCK_STEP_FILE": str(self._clock),
        }

    def start(self) -> None:
        command = [sys.executable, "-m", "doorpost", self._command]
        self.process = psutil.Popen(
            command, env=self._env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        lines = (f"{self.folder.name}: {line}" for line in self.process.stdout)
        threading.Thread(target=self._output.extend, args=(lines,), daemon=True).start()

    def stop(self) -> None:
        self.process.terminate()
        self.process.wait()

    def run(
        self, *arguments: object, dying_at: int | None = None
    ) -> subprocess.CompletedProcess[str]:
        """Runs a command. With `dying_at`, it is killed before its write of that number."""
        program = ["doorpost"] if dying_at is None else ["bench.dying", dying_at]
        command = [sys.executable, "-m", *map(str, (*program, *arguments))]
        done = subprocess.run(command, env=self._env, capture_output=True, text=True, check=False)
        self._output.append(f"{arguments[0]}: {done.stderr}")
        return done

    def run_checked(self, *arguments: object) -> str:
        if (done := self.run(*arguments)).returncode:
            raise RuntimeError(f"`{arguments[0]}` failed: {done.stderr}")
        return done.stdout

    def get(self, path: str, key: str = "") -> httpx2.Response:
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        url = f"http://127.0.0.1:{self.port}/{path}"
        return httpx2.get(url, headers=headers, trust_env=False)

    def metric(self, name: str, **labels: str) -> float:
        return sum(
            sample.value
            for family in text_string_to_metric_families(self.get("metrics").text)
            for sample in family.samples
            if sample.name == f"doorpost_{name}" and labels.items() <= sample.labels.items()
        )

    def worker(self) -> psutil.Process:
        def find() -> psutil.Process | None:
            for child in self.process.children():
                with suppress(psutil.Error):
                    if "worker_process" in " ".join(child.cmdline()):
                        return child
            return None

        return wait_for(find, "a worker")

    def step_clock(self, offset_s: int) -> None:
        (draft := self._clock.with_suffix(".draft")).write_text(f"{offset_s:+}")
        draft.replace(self._clock)

    def unmount(self) -> None:
        subprocess.run(["umount", "--lazy", self.folder], check=True)


def fill_disk(filler: Path, leave_bytes: int = 0) -> None:
    """Grows a file until the disk is full. A second call takes what has come free since."""
    with filler.open("ab", buffering=0) as file:
        try:
            while True:
                file.write(bytes(1 << 20))
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise
        file.truncate(filler.stat().st_size - leave_bytes)
