"""What people have decided about a day: excuses, approvals, and reviews that changed nothing."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date
from typing import NamedTuple

from records.attendance.corrections import Correction


class Decisions(NamedTuple):
    excuse: str | None = None
    """Its reason."""
    overtime_min: int = 0
    early_is_paid: bool = False
    stayed_on: bool = False
    kept: tuple[str, ...] = ()
    """The ids of the review's items that someone has left as they were."""


NO_DECISIONS = Decisions()


def by_person(standing: Iterable[Correction]) -> dict[str, dict[date, Decisions]]:
    """The decisions among the corrections that are not void, by person id and date."""
    found: dict[str, dict[date, Decisions]] = defaultdict(dict)
    for each in standing:
        if day := each.day:
            own = found[each.person_id]
            own[day] = _with(own.get(day, NO_DECISIONS), each)
    return found


def _with(decisions: Decisions, correction: Correction) -> Decisions:
    match [correction.kind, *str(correction.target).split()[1:]]:
        case ["excuse"]:
            return decisions._replace(excuse=correction.reason)
        case ["keep", item]:
            return decisions._replace(kept=(*decisions.kept, item))
        case ["approve", "overtime", minutes]:
            return decisions._replace(overtime_min=int(minutes))
        case ["approve", "early"]:
            return decisions._replace(early_is_paid=True)
        case ["approve", "stay"]:
            return decisions._replace(stayed_on=True)
    return decisions
