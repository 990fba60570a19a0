"""The review queue: listing the days that need a person, and accepting or keeping them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from common.errors import ServiceError, UsageError
from doorpost.actions.reporting import Finds, reporter_of, require_department
from doorpost.actions.rules import require_usual_settings
from doorpost.actions.shared_work import KeptRows, SharedWork
from doorpost.installation import Installation
from gallery.people import Person
from records.attendance import corrections
from records.attendance.statuses import Cause
from records.payroll.review import Item
from records.reports import batches
from records.reports.rows import ReviewRow
from records.reports.selection import Selection

Verdict = Literal["accept", "keep"]
"""To carry out the proposal, or to leave the day as it is and pay it as it stands."""

RISKY = "spoof", "long_stay", "unwatched"
"""Their proposals could pay someone who stayed at home."""

MAX_KEPT_DAYS = 31

REASONS = {"accept": "accepted the proposal", "keep": "kept the day as it is"}
DEEDS = {"accept": "Accepted the proposal for", "keep": "Left unchanged:"}


@dataclass(frozen=True)
class Outcome:
    decided: int
    """The days that were accepted or kept."""
    passed_over: int
    """The days that have no proposal, or a risky one."""


def queue_rows(
    host: Installation, selection: Selection, shared: SharedWork, max_age_s: float
) -> list[ReviewRow]:
    """Within `max_age_s`, only those people are worked out again whose records have changed."""
    with reporter_of(host, selection, shared) as reporter:
        require_department(host, selection.department)
        selection, kept = reporter.selection, KeptRows[ReviewRow]()
        if not selection.person_ids and (selection.last - selection.first).days < MAX_KEPT_DAYS:
            kept = shared.queue_of(replace(selection, person_ids=()))

        def work(people: Sequence[Person]) -> Iterator[tuple[str, Any]]:
            ledger = replace(reporter.ledger, people=people)
            for [rows] in batches.rows_by_batch(ledger, selection, ["review"]):
                yield from ((row.person_id or "", row) for row in rows)

        return kept.rows(reporter, lambda _: reporter.now_ms - round(1000 * max_age_s), work)


def _items(host: Installation, selection: Selection, finds: Finds | None) -> list[Item]:
    with reporter_of(host, selection) as reporter:
        require_department(host, selection.department)
        items = reporter.ledger.to_review(selection.first, selection.last)
    return [
        item
        for item in items
        if not finds or finds(item.day.person.person_id, item.day.person.name, item.day.department)
    ]


def is_acceptable(proposal: str | None, cause: Cause, *, by_name: bool) -> bool:
    """A risky proposal counts only if its day or its cause was named."""
    return proposal is not None and (by_name or cause not in RISKY)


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
    items = [item for item in _items(host, selection, finds) if cause in (None, item.cause)]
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
    by_name = is_named or bool(cause)
    chosen = [
        item
        for item in items
        if verdict == "keep" or is_acceptable(item.proposal(), item.cause, by_name=by_name)
    ]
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
