"""The result of one check."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    subject: str
    detail: str
    cure: str | None = None
    """What to do about the fault, or None if there is no fault."""
