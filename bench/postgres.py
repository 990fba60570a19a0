"""A real PostgreSQL on loopback, which may be stopped and started again."""

import os
import shutil
import signal
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from bench.mediamtx import free_port


def initdb() -> Path:
    """The path of PostgreSQL's `initdb`, which Debian keeps off the PATH."""
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    return found[-1] if found else Path(shutil.which("initdb") or "initdb")


class Postgres:
    """A server that starts when this is made. Its files are thrown away, unless in a `folder`."""

    def __init__(self, folder: Path | None = None) -> None:
        self._temporary, self._port = TemporaryDirectory(), str(free_port())
        folder = folder or Path(self._temporary.name)
        folder.mkdir(parents=True, exist_ok=True)
        self._options: dict[str, Any] = {"cwd": folder}
        if os.geteuid() == 0:  # it will not run as root
            shutil.chown(folder, "nobody")
            self._options["user"] = "nobody"
        setup = [
            str(initdb()),
            *["--no-sync", "-A", "trust", "-U", "test", "-E", "UTF8", "--no-locale", "-D", "."],
        ]
        if not (folder / "PG_VERSION").exists():
            subprocess.run(setup, check=True, capture_output=True, **self._options)
        self.url = f"postgresql://test@127.0.0.1:{self._port}"
        """The server's URL, without a database's name."""
        self.start()

    def start(self) -> None:
        address = ["-h", "127.0.0.1", "-p", self._port]
        command = [str(initdb().with_name("postgres")), "-D", ".", "-k", "", "-F", *address]
        self._server = subprocess.Popen(command, stderr=subprocess.DEVNULL, **self._options)
        while subprocess.call([initdb().with_name("pg_isready"), "-q", *address]):
            if self._server.poll() is not None:
                raise RuntimeError("PostgreSQL did not start.")
            time.sleep(0.05)

    @property
    def pid(self) -> int:
        return self._server.pid

    def stop(self) -> None:
        self._server.send_signal(signal.SIGINT)
        self._server.wait()

    def close(self) -> None:
        self.stop()
        self._temporary.cleanup()
