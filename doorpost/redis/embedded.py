"""The embedded Redis (Valkey), as a command sees it.

Commands share one server for each data folder. Each holds a shared lock on `users.lock`, which
the kernel drops however the command ends. `embedded_server` runs the server while any is held.
"""

import fcntl
import hashlib
import os
import re
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from common.errors import DamagedStoreError, ServiceError

MAX_SOCKET_BYTES = 100
START_S = 600
"""Loading a large gallery takes time. A server that fails is noticed long before this."""

STOP_S = 2
POLL_S = 0.02
LOG_TAIL_BYTES = 2000
CUT_FILE = re.compile(r"Unexpected end of file reading the append only file (\S+\.aof)")
REFUSED_FILE = re.compile(
    r"reading the (append.only file|RDB)|(Invalid|Read|empty) AOF manifest|MANIFEST FILE ERROR"
    r"|Unable to obtain the AOF file|append log file .* doesn't exist"
)


class RedisStartError(ServiceError):
    """The embedded Redis does not start."""


class DamagedRedisError(RedisStartError, DamagedStoreError):
    """The embedded Redis refuses its own files."""


@contextmanager
def locked(path: Path, mode: int) -> Iterator[int | None]:
    """Yields the locked descriptor, or None if `mode` has LOCK_NB and the lock is taken."""
    with path.open("a") as file:
        try:
            fcntl.flock(file, mode)
        except BlockingIOError:
            yield None
        else:
            yield file.fileno()


def is_held(path: Path) -> bool:
    with locked(path, fcntl.LOCK_EX | fcntl.LOCK_NB) as descriptor:
        return descriptor is None


@dataclass(frozen=True)
class EmbeddedRedis:
    folder: Path

    @property
    def users_lock(self) -> Path:
        return self.folder / "users.lock"

    @property
    def runner_lock(self) -> Path:
        return self.folder / "keeper.lock"

    @property
    def log_path(self) -> Path:
        return self.folder / "server.log"

    @property
    def gave_up_path(self) -> Path:
        """This file exists from when a runner gives up until a server answers."""
        return self.folder / "gave-up"

    @property
    def socket_path(self) -> Path:
        path = self.folder / "redis.sock"
        if len(os.fsencode(path)) <= MAX_SOCKET_BYTES:
            return path
        # Not under TMPDIR, since every command must find the same path.
        short = Path(f"/tmp/doorpost-{os.getuid()}")
        short.mkdir(mode=0o700, exist_ok=True)
        if short.lstat().st_uid != os.getuid() or short.lstat().st_mode & 0o077:
            raise ServiceError(f"{short} is open to others. Remove it, or use a shorter data_dir.")
        return short / f"{hashlib.sha256(os.fsencode(self.folder.resolve())).hexdigest()[:16]}.sock"

    @property
    def url(self) -> str:
        return f"unix://{quote(str(self.socket_path))}"

    @contextmanager
    def in_use(self, *, wait: bool = True) -> Iterator[None]:
        """With `wait`, the server answers on entry. If we were its last user, it stops on exit."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            with locked(self.users_lock, fcntl.LOCK_SH):
                if wait:
                    self.await_server()
                yield
        finally:
            deadline_s = time.monotonic() + STOP_S
            while self._is_stopping() and time.monotonic() < deadline_s:
                time.sleep(POLL_S)

    def ensure_runner(self) -> subprocess.Popen[bytes] | None:
        """Starts the process that runs the server, and returns it, unless one is running."""
        if is_held(self.runner_lock):
            return None
        with self.log_path.open("ab") as log:
            return subprocess.Popen(
                [sys.executable, "-P", "-m", "doorpost.redis.embedded_server", self.folder],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def answers(self) -> bool:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(1)
            try:
                connection.connect(str(self.socket_path))
                connection.sendall(b"PING\r\n")
                return connection.recv(64).startswith(b"+PONG")
            except (FileNotFoundError, ConnectionError):
                return False

    def data_files(self) -> set[Path]:
        """Every file that holds keys, also those that a killed rewrite has left."""
        return {*self.folder.glob("appendonlydir/*.aof"), *self.folder.glob("temp-*")}

    def files_in_use(self) -> list[Path]:
        """The files that the server loads, in order. A line reads `file NAME seq N type b|i|h`."""
        folder = self.folder / "appendonlydir"
        lines = (folder / "appendonly.aof.manifest").read_text().splitlines()
        return [folder / line.split()[1] for line in lines if not line.endswith("type h")]

    def copy_files(self, kept: Path) -> None:
        shutil.copytree(self.folder / "appendonlydir", kept)

    def set_aside(self, kept: Path) -> None:
        """Moves the data away, so the server starts empty. The log may quote it, so it goes too."""
        (self.folder / "appendonlydir").rename(kept)
        with suppress(FileNotFoundError):
            self.log_path.rename(kept / self.log_path.name)
        self.gave_up_path.unlink(missing_ok=True)

    def failure(self) -> RedisStartError:
        """Why the server does not start."""
        last_words = self._last_words()
        if any(map(REFUSED_FILE.search, last_words)):
            return DamagedRedisError(
                f"The files of the embedded Redis are damaged; see {self.log_path}. Run "
                "`doorpost restore BACKUP --yes --only redis`. Without a backup, run "
                "`doorpost reset redis --yes` and enrol again."
            )
        return RedisStartError(
            f"The embedded Redis does not start. {self.log_path} ends:\n  "
            + "\n  ".join(last_words[-2:])
        )

    def failed_at_torn_write(self) -> bool:
        """Whether the last start failed only at the newest file's end, as after a power cut."""
        cut = CUT_FILE.search("".join(self._last_words()[-1:]))
        return cut is not None and cut[1] == self.files_in_use()[-1].name

    def await_server(self) -> None:
        deadline_s = time.monotonic() + START_S
        runner = self.ensure_runner()
        try:
            while not self.answers():
                if (runner and runner.poll()) or time.monotonic() > deadline_s:
                    raise self.failure()
                time.sleep(POLL_S)
                if runner is None or runner.poll() == 0:
                    runner = self.ensure_runner()
        except TimeoutError:
            raise ServiceError(f"The embedded Redis in {self.folder} does not answer.") from None

    def _last_words(self) -> list[str]:
        with self.log_path.open("a+b") as log:
            log.seek(max(log.tell() - LOG_TAIL_BYTES, 0))
            lines = log.read().decode(errors="replace").splitlines()
        return [line for line in lines if " WARNING" not in line][-5:]

    def _is_stopping(self) -> bool:
        with locked(self.users_lock, fcntl.LOCK_EX | fcntl.LOCK_NB) as unused:
            in_use = unused is None
        return (not in_use or (self.folder / "stopping").exists()) and is_held(self.runner_lock)
