"""The review queue: listing the days that need a person, and accepting or keeping them."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Literal

from common.errors import ServiceError, UsageError
from doorpost.actions.reporting import Finds, reporter_of, require_department
from doorpost.actions.rules import require_usual_settings
from doorpost.installation import Installation
from records.attendance import corrections
from records.attendance.statuses import Cause
from records.payroll.review import Item
from records.reports.selection import Selection

Verdict = Literal["accept", "keep"]
"""To carry out the proposal, or to leave the day as it is and pay it as it stands."""

RISKY = "spoof", "long_stay", "unwatched"
"""Their proposals could pay someone who stayed at home."""

REASONS = {"accept": "accepted the proposal", "keep": "kept the day as it is"}
DEEDS = {"accept": "Accepted the proposal for", "keep": "Left unchanged:"}


@dataclass(frozen=True)
class Outcome:
    decided: int
    """The days that were accepted or kept."""
    passed_over: int
    """The days that have no proposal, or a risky one."""


def list_queue(host: Installation, selection: Selection, finds: Finds | None = None) -> list[Item]:
    with reporter_of(host, selection) as reporter:
        require_department(host, selection.department)
        items = reporter.ledger.to_review(selection.first, selection.last)
    return [
        item
        for item in items
        if not finds or finds(item.day.person.person_id, item.day.person.name, item.day.department)
    ]


def acceptable(items: Iterable[Item], *, by_name: bool) -> list[Item]:
    """Those with a proposal. A risky one counts only if its day or its cause was named."""
    return [item for item in items if item.has_proposal and (by_name or item.cause not in RISKY)]


def decide(
    host: Installation,
    actor: str,
    verdict: Verdict,
    selection: Selection,
    *,
    author: str,
    reason: str | None = None,
    cause: Cause | None = None,
    ids: Collection[str] | None = None,
    finds: Finds | None = None,
) -> Outcome:
    """Decides the selected days, or those of them with these `ids`. All are stored, or none."""
    require_usual_settings(host)
    items = [item for item in list_queue(host, selection, finds) if cause in (None, item.cause)]
    if ids is not None:
        by_id = {item.id: item for item in items}
        if stale := sorted(set(ids) - by_id.keys()):
            raise ServiceError(
                f"The day {stale[0][:10]} has changed, or has been dealt with. Nothing was saved. "
                "Load the review again."
            )
        items = [by_id[each] for each in set(ids)]
    is_named = ids is not None or (
        len(selection.person_ids) == 1 and selection.first == selection.last
    )
    chosen = acceptable(items, by_name=is_named or bool(cause)) if verdict == "accept" else items
    if is_named and not items:
        raise UsageError("That day is not in the review queue.")
    if is_named and len(chosen) < len(items):
        raise UsageError(
            "Nothing is proposed for that day. Add the missing passage, or keep the day as it is."
        )

    why = author, reason or REASONS[verdict]
    wanted = [
        each
        for i in chosen
        for each in (i.accepted(*why) if verdict == "accept" else [i.kept(*why)])
    ]
    with host.database.begin() as connection:
        corrections.store(connection, wanted)
        for person_id, detail in _details(chosen, verdict, reason).items():
            host.audit(actor, "reviewed days", person_id, detail, connection)
    return Outcome(len(chosen), len(items) - len(chosen))


def _details(items: Iterable[Item], verdict: Verdict, reason: str | None) -> dict[str, str]:
    """What the audit log says of each person."""
    days = defaultdict(list)
    for item in items:
        days[item.day.person.person_id].append(str(item.day.schedule.date))
    why = f"\nReason: {reason.strip()}" if reason else ""
    return {who: f"{DEEDS[verdict]} {', '.join(sorted(days[who]))}{why}" for who in days}
