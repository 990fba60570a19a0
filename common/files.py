"""Writing files and folders that only their owner may read, since many hold ids or faces."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO


@contextmanager
def private_file(path: Path) -> Iterator[IO[bytes]]:
    """Writes a draft, and renames it once it is on the disk, so nobody reads half a file."""
    if not path.parent.is_dir():
        raise FileNotFoundError(f"There is no folder {path.parent}.")
    with NamedTemporaryFile(dir=path.parent, prefix=f".{path.name}.", delete=False) as file:
        try:
            yield file
            file.flush()
            os.fsync(file.fileno())
            Path(file.name).replace(path)
        finally:
            Path(file.name).unlink(missing_ok=True)


def write_whole(path: Path, chunks: Iterable[bytes]) -> None:
    """Writes a private file, and makes its folder if need be."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with private_file(path) as file:
        file.writelines(chunks)


def private_folder(path: Path) -> None:
    """Makes the folder, or closes it to other users. A shared one like /tmp stays open."""
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    mode = path.stat().st_mode
    if mode & 0o077 and not mode & stat.S_ISVTX:
        with suppress(PermissionError):  # a volume's root may belong to someone else
            path.chmod(0o700)
