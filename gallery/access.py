"""When a person may be recognised, and where they are allowed."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import date, datetime

from common.hours import Hours


class AccessRule(Hours, frozen=True):
    """Hours in which the members of some groups are allowed at a door."""

    groups: tuple[str, ...]


@dataclass(frozen=True)
class Permit:
    """A person's groups, consent and period of validity.

    Dates are in ISO 8601, and count as whole days of the site's calendar.
    """

    groups: tuple[str, ...] = ()
    consent_date: str | None = None
    valid_from: str | None = None
    valid_until: str | None = None
    limited_s: float | None = None
    """When `valid_until` was last changed. The grace period before retirement starts no earlier."""

    def admits(self, day: date, needs_consent: bool) -> bool:
        """Whether the person may be recognised on that day."""
        today = day.isoformat()
        consented = self.consent_date is not None and self.consent_date <= today
        in_time = (self.valid_from or today) <= today <= (self.valid_until or today)
        return in_time and (consented or not needs_consent)

    def access(self, rules: Sequence[AccessRule], local: datetime) -> tuple[bool, str]:
        """Whether the rules allow the person in at that local time, and the reason."""
        own = {group.casefold() for group in self.groups}
        theirs = [
            (group, rule) for rule in rules for group in rule.groups if group.casefold() in own
        ]
        for group, rule in theirs:
            if rule.include(local):
                return True, f"in the group {group}"
        return False, "outside the allowed hours" if theirs else "in no allowed group"

    def dump(self) -> str:
        return json.dumps(asdict(self))
