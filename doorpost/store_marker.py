"""A note on this host that a store has existed, so that its loss is an alarm."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class StoreMarker:
    path: Path

    @property
    def seen(self) -> bool:
        return self.path.exists()

    @property
    def is_blank(self) -> bool:
        return self.seen and not self.path.stat().st_size

    @property
    def serial(self) -> int:
        """Of the latest change that the store is known to have had."""
        try:
            return int(self.path.read_text())
        except (FileNotFoundError, ValueError):
            return 0

    def note(self, serial: int = 0) -> None:
        # On a full disk the file comes out empty, and still tells that the store existed.
        if not self.seen or serial != self.serial:
            with suppress(OSError):
                self.path.write_text(str(serial))

    def forget(self) -> None:
        self.path.unlink(missing_ok=True)
