"""Which days and people a report is about."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from records.scope import EVERYONE, Scope


@dataclass(frozen=True)
class Selection:
    """The period and the filters of a report. A filter that is left out lets everything pass."""

    first: date
    last: date
    person_ids: Sequence[str] = ()
    department: str | None = None
    site: str | None = None
    scope: Scope = EVERYONE
    """The limit of whoever asks."""

    @property
    def period(self) -> tuple[date, date]:
        return self.first, self.last

    @property
    def is_filtered(self) -> bool:
        return self.department is not None or self.site is not None or self.scope.is_limited

    def matches(self, department: str | None, sites: Sequence[str]) -> bool:
        if self.site is not None and self.site not in sites:
            return False
        wanted = self.department
        if wanted is not None and wanted.casefold() != (department or "").casefold():
            return False
        return self.scope.allows(department, sites)
