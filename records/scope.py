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

    def reaches(self, site: str | None) -> bool:
        """Whether the site is within the limit, if only for some of its departments."""
        return not self.sites or site in self.sites

    def has_all_of(self, site: str | None) -> bool:
        """Whether everyone at the site is within the limit."""
        return not self.departments and self.reaches(site)

    def described(self) -> str:
        """Such as "department Sales or Stores, site plant"."""
        lists = {"department": self.departments, "site": self.sites}
        parts = (f"{what} {' or '.join(names)}" for what, names in lists.items() if names)
        return ", ".join(parts) or "everyone"


EVERYONE = Scope()
