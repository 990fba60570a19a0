"""The review queue."""

from collections import Counter
from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import Field

from common.times import whole_minutes
from doorpost.actions import reporting, review
from doorpost.web.api.reports import ROW_MODELS, Selected
from doorpost.web.api.schemas import Body, Reply, ShortText, Text
from doorpost.web.api.search import Search, Searching, folded
from doorpost.web.auth import Operator, Viewer
from records.attendance.statuses import Cause
from records.reports.day_rows import review_row
from records.reports.rows import ReviewRow

router = APIRouter(tags=["attendance"])
ReviewOut: Any = ROW_MODELS[ReviewRow]


class Queue(Reply):
    causes: dict[Cause, int]
    """How many days have each cause, whichever was asked for."""
    total: int
    proposed: int
    """How many of `total` would be accepted by one request without `ids`."""
    proposed_min: int
    """The time inside that those would add."""
    rows: list[ReviewOut]


class Deciding(Body):
    verdict: review.Verdict
    ids: Annotated[list[ShortText], Field(min_length=1, max_length=1000)] | None = None
    """Of the rows. Without it, every day that the filters pass is decided."""
    reason: Text | None = None


@router.get("/review")
def list_review(
    caller: Viewer, selection: Selected, search: Searching, cause: Cause | None = None
) -> Queue:
    """The days that need a person, by name and date, each with its proposal and evidence."""
    with caller.state.reporting():
        items = review.list_queue(caller.host, selection, search.finds if search.q else None)
    if caller.name_if_key:
        reporting.audit_export(caller.host, caller.name, "review", selection)
    causes = Counter(item.cause for item in items)
    items = [item for item in items if cause in (None, item.cause)]
    items.sort(key=lambda item: folded(item.day.person.name or item.day.person.person_id))
    proposed = review.acceptable(items, by_name=cause is not None)
    return Queue(
        causes=causes,
        total=len(items),
        proposed=len(proposed),
        proposed_min=sum(whole_minutes(item.proposed_ms) for item in proposed),
        rows=[review_row(item)._asdict() for item in items[search.page]],
    )


@router.post("/review")
def decide_review(
    wanted: Deciding,
    caller: Operator,
    selection: Selected,
    cause: Cause | None = None,
    q: Annotated[Text, Query(description="As for the list.")] = "",
) -> review.Outcome:
    """Accepts the proposals of the days that the filters pass, or keeps those days as they are.

    A `spoof`, `long_stay` or `unwatched` is accepted only by its id, or if `cause` asks for it.
    """
    with caller.state.reporting():
        return review.decide(
            caller.host,
            caller.name,
            wanted.verdict,
            selection,
            author=caller.name,
            reason=wanted.reason,
            cause=cause,
            ids=wanted.ids,
            finds=Search(q).finds if q else None,
        )
