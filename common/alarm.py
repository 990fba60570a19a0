"""Something that is wrong now, and what to do about it."""

from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class Alarm:
    """Both texts are whole sentences. A command in them stands between backticks."""

    kind: str
    problem: str
    cure: str
    page: str | None = None
    """The console's page that shows more or cures it, such as `cameras` or `settings/backups`."""

    @classmethod
    def of_message(cls, kind: str, message: str, usual_cure: str) -> Self:
        """For a message like those of our errors, whose first sentence gives the cause."""
        problem, _, cure = message.partition(". ")
        return cls(kind, f"{problem.rstrip('.')}.", cure or usual_cure)

    def __str__(self) -> str:
        return f"{self.problem} {self.cure}"
