"""A file that says that a store has existed. With it, an empty store is a loss and not a start."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class StoreMarker:
    path: Path

    @property
    def exists(self) -> bool:
        return self.path.exists()

    @property
    def is_empty(self) -> bool:
        return self.exists and not self.path.stat().st_size

    @property
    def serial(self) -> int:
        """The number of the latest change that the store is known to have had."""
        try:
            return int(self.path.read_text())
        except (FileNotFoundError, ValueError):
            return 0

    def write(self, serial: int = 0) -> None:
        # On a full disk the file comes out empty, and still tells that the store existed.
        if not self.exists or serial != self.serial:
            with suppress(OSError):
                self.path.write_text(str(serial))

    def delete(self) -> None:
        self.path.unlink(missing_ok=True)
