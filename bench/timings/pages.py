"""The console's pages. Each is opened as a link opens it, from the page before."""

import re
from dataclasses import dataclass

from bench.timings.site import Site
from doorpost.web.app import CONSOLE


@dataclass(frozen=True)
class Visit:
    route: str
    in_new_tab: bool = False

    @property
    def label(self) -> str:
        return f"#/{self.route}" + (" in a new tab" if self.in_new_tab else "")

    def run(self, site: Site) -> None:
        site.console.show(site.filled(self.route), site.limit_s, reload=self.in_new_tab)


def _keys(script: str, table: str) -> list[str]:
    """Of the entries with a title in one of a script's tables."""
    source = (CONSOLE / script).read_text()
    entries = source.partition(f"const {table} = {{")[2].partition("\n};")[0]
    return re.findall(r"(\w+): \{\s+title:", entries)


def in_product() -> list[str]:
    tabs = _keys("pages/settings/settings.js", "TABS")
    return [*_keys("main.js", "GROUPS"), *(f"settings/{tab}" for tab in tabs)]


BASELINE = Visit("settings/history")
MONTHLY = "attendance", "review", "payroll", "calendar", "refused"
VISITS = [
    Visit("today", in_new_tab=True),
    *map(Visit, in_product()),
    *(Visit(f"{key}?month={{month}}") for key in MONTHLY),
    Visit("people?q=muller"),
    Visit("people/{person}"),
    Visit("attendance/{person}?month={month}"),
    Visit("payroll/rules"),
]
