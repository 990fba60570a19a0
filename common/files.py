"""Files and folders that hold ids or faces, and so are for their owner alone."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO

from common.errors import ServiceError


@contextmanager
def private_file(path: Path) -> Iterator[IO[bytes]]:
    """It takes its name only once it is whole and on the disk."""
    if not path.parent.is_dir():
        raise ServiceError(f"There is no folder {path.parent}.")
    with NamedTemporaryFile(dir=path.parent, prefix=f".{path.name}.", delete=False) as file:
        try:
            yield file
            file.flush()
            os.fsync(file.fileno())
            Path(file.name).replace(path)
        finally:
            Path(file.name).unlink(missing_ok=True)


def private_folder(path: Path) -> None:
    """Makes it, or closes the one that is there. A folder for all users, like /tmp, stays."""
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    mode = path.stat().st_mode
    if mode & 0o077 and not mode & stat.S_ISVTX:
        with suppress(PermissionError):  # a volume's root may belong to someone else
            path.chmod(0o700)
