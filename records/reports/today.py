"""Grouping one day's rows into who is in, late, missing or gone. No I/O."""

from collections.abc import Container, Iterable
from typing import Literal, get_args

from records.reports.rows import DayRow

Group = Literal["in", "late", "missing", "gone"]


def grouped(days: Iterable[DayRow], recognisable: Container[str]) -> dict[Group, list[DayRow]]:
    """Each group's rows, latest arrival first. Someone late is also `in` or `gone`.

    Only a person whose id is in `recognisable` can be missing.
    """
    groups: dict[Group, list[DayRow]] = {group: [] for group in get_args(Group)}
    for day in sorted(days, key=lambda day: day.first_in or "", reverse=True):
        # At a door used both ways, the latest sighting need not be an exit.
        if day.exit_seen:
            groups["gone"].append(day)
        elif day.first_in:
            groups["in"].append(day)
        elif day.status in ("absent", "no_coverage") and day.person_id in recognisable:
            groups["missing"].append(day)
        if day.late_min:
            groups["late"].append(day)
    return groups
