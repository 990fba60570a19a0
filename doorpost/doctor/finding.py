"""What one check has found."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    subject: str
    detail: str
    cure: str | None = None
    """None if all is well."""
