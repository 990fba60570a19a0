"""The departments and sites to which an account is limited."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Scope:
    """An empty list sets no limit. With both lists, a person must match both."""

    departments: tuple[str, ...] = ()
    sites: tuple[str, ...] = ()

    @property
    def is_limited(self) -> bool:
        return bool(self.departments or self.sites)

    def allows(self, department: str | None, sites: Iterable[str | None]) -> bool:
        """Whether someone of this department, at any of these sites, is within the limit."""
        if self.sites and not any(site in self.sites for site in sites):
            return False
        folded = (department or "").casefold()
        return not self.departments or any(folded == each.casefold() for each in self.departments)


EVERYONE = Scope()
