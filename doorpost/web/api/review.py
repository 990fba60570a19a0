"""The review queue."""

from collections import Counter
from functools import cache
from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import Field

from doorpost.actions import reporting, review
from doorpost.web.api.reports import ROW_MODELS, Selected
from doorpost.web.api.schemas import Body, Reply, ShortText, Text
from doorpost.web.api.search import Search, Searching, folded
from doorpost.web.auth import Operator, Viewer
from records.attendance.statuses import Cause
from records.reports.rows import ReviewRow

router = APIRouter(tags=["attendance"])
ReviewOut: Any = ROW_MODELS[ReviewRow]


MaxAge = Annotated[
    int,
    Query(
        ge=0,
        le=600,
        description="How far the clock may have moved since a day was worked out. "
        "A passage, a correction or any other change always shows, but for the cameras' coverage.",
    ),
]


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
    caller: Viewer,
    selection: Selected,
    search: Searching,
    cause: Cause | None = None,
    max_age_s: MaxAge = 0,
) -> Queue:
    """The days that need a person, by name and date, each with its proposal and evidence."""
    with caller.state.reporting():
        rows = review.queue_rows(caller.host, selection, caller.state.shared_work, max_age_s)
    if caller.name_if_key:
        reporting.audit_export(caller.host, caller.name, "review", selection)
    finds, order = cache(search.finds), cache(folded)
    rows = [row for row in rows if finds(row.person_id, row.name, row.department)]
    causes = Counter(row.review for row in rows)
    rows = [row for row in rows if cause in (None, row.review)]
    rows.sort(key=lambda row: order(row.name or row.person_id))
    proposed = [r for r in rows if review.is_acceptable(r.proposal, r.review, by_name=bool(cause))]
    return Queue(
        causes=causes,
        total=len(rows),
        proposed=len(proposed),
        proposed_min=sum(row.proposed_min for row in proposed),
        rows=[row._asdict() for row in rows[search.page]],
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
