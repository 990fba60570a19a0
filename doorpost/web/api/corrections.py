"""Correcting attendance."""

from typing import Annotated, Literal

from fastapi import APIRouter
from pydantic import Field

from doorpost.actions import corrections
from doorpost.web.api.schemas import Body, Day, ShortText, Text
from doorpost.web.auth import Operator
from records.attendance.corrections import Correction

router = APIRouter(tags=["attendance"])


class Addition(Body):
    kind: Literal["add"]
    person_id: ShortText
    time: str = Field(max_length=40, examples=["2026-03-02T08:00"])
    """A day and its time, in ISO 8601. Without an offset, the person's site's clock counts."""
    direction: Literal["in", "out"] | None = None
    reason: Text


class Acceptance(Body):
    kind: Literal["accept"]
    target: ShortText
    """The id of a `spoof` event that was the real person."""
    reason: Text


class Voiding(Body):
    kind: Literal["void"]
    target: ShortText
    """The id of an event or of a correction."""
    reason: Text


class Excuse(Body):
    kind: Literal["excuse"]
    person_id: ShortText
    date: Day
    reason: Text


class Staying(Body):
    """They stayed from this day into the next, so no exit and entry were missed."""

    kind: Literal["stayed"]
    person_id: ShortText
    date: Day
    reason: Text


@router.post("/corrections", status_code=201)
def correct(
    wanted: Annotated[
        Addition | Acceptance | Voiding | Excuse | Staying, Field(discriminator="kind")
    ],
    caller: Operator,
) -> Correction:
    """The report `corrections` lists them. A repeat gives the correction that stands."""
    host, actor, why = caller.host, caller.name, {"author": caller.name, "reason": wanted.reason}
    match wanted:
        case Addition():
            who, direction = wanted.person_id, wanted.direction
            return corrections.add_passage(host, actor, who, wanted.time, direction, **why)
        case Acceptance():
            return corrections.accept(host, actor, wanted.target, **why)
        case Voiding():
            return corrections.void(host, actor, wanted.target, **why)
        case Excuse():
            return corrections.excuse(host, actor, wanted.person_id, wanted.date, **why)
        case Staying():
            return corrections.confirm_stay(host, actor, wanted.person_id, wanted.date, **why)
