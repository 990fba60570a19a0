"""How long to wait before trying again."""

from dataclasses import dataclass


@dataclass
class Backoff:
    """A pause that doubles with each failure in a row, from `first_s` up to `longest_s`."""

    first_s: float
    longest_s: float
    pause_s: float = 0

    def failed(self) -> float:
        """Lengthens the pause, and returns it."""
        self.pause_s = min(max(2 * self.pause_s, self.first_s), self.longest_s)
        return self.pause_s

    def reset(self) -> None:
        self.pause_s = 0
