"""The calendar: leave, holidays and changed shifts."""

from datetime import date, time
from typing import Annotated, Literal

from fastapi import APIRouter, Query
from pydantic import Field

from doorpost.actions import calendar
from doorpost.web.api.schemas import Body, Day, Reply, ShortText
from doorpost.web.auth import Operator, Viewer
from records.roster.leave import Half
from records.work_rules import Paid

router = APIRouter(tags=["calendar"])
Clock = Annotated[str, Field(pattern=r"^([01][0-9]|2[0-3]):[0-5][0-9]$", examples=["12:00"])]


class Days(Body):
    first: Day
    last: Day | None = None
    """Default: the first."""


class NewLeave(Days):
    """Whole days, unless it has a half, hours or times."""

    kind: Literal["leave"]
    person_id: ShortText
    type: ShortText | None = None
    name: ShortText | None = None
    half: Half | None = None
    hours: float | None = None
    start: Clock | None = None
    """On the first day."""
    end: Clock | None = None
    """On the last day."""


class NewShift(Days):
    kind: Literal["shift"]
    person_id: ShortText
    shift: ShortText
    """A shift, hours such as 10:00-14:00, several joined by +, or `off`."""


class NewHoliday(Days):
    kind: Literal["holiday"]
    name: ShortText = "holiday"
    site: ShortText | None = None


class PublicHolidays(Body):
    country: ShortText
    region: ShortText | None = None
    years: Annotated[list[int], Field(max_length=20)] | None = None
    """Default: this one and the next four."""
    site: ShortText | None = None


class CalendarOut(Reply):
    entries: list[calendar.Entry]
    leave_types: dict[str, Paid]


@router.get("/calendar")
def list_calendar(
    caller: Viewer,
    first: Annotated[Day | None, Query(alias="from")] = None,
    last: Annotated[Day | None, Query(alias="to")] = None,
    person_id: ShortText | None = None,
) -> CalendarOut:
    """The entries that touch the period. With a person, theirs and the holidays."""
    entries = calendar.list_entries(caller.host, first or date.min, last or date.max, person_id)
    return CalendarOut(
        entries=entries,
        leave_types=dict(caller.host.settings.rules().leave_types),
    )


@router.post("/calendar", status_code=201)
def add_to_calendar(
    wanted: Annotated[NewLeave | NewShift | NewHoliday, Field(discriminator="kind")],
    caller: Operator,
) -> calendar.Entry:
    host, actor, days = caller.host, caller.name, (wanted.first, wanted.last or wanted.first)
    match wanted:
        case NewLeave():
            start, end = (time.fromisoformat(t) if t else None for t in (wanted.start, wanted.end))
            leave = calendar.LeaveWanted(
                *days, wanted.type, wanted.name, wanted.half, wanted.hours, start, end
            )
            return calendar.give_leave(host, actor, wanted.person_id, leave)
        case NewShift():
            return calendar.change_shift(host, actor, wanted.person_id, wanted.shift, *days)
        case NewHoliday():
            return calendar.add_holiday(host, actor, wanted.site, wanted.name, *days)


@router.post("/public-holidays", status_code=201)
def add_public_holidays(wanted: PublicHolidays, caller: Operator) -> list[calendar.Entry]:
    """Adds those of a country and region that the calendar lacks, and returns them."""
    place = wanted.site, wanted.country, wanted.region
    return calendar.add_public_holidays(caller.host, caller.name, *place, wanted.years or ())


@router.delete("/calendar/{entry_id}", status_code=204)
def remove_from_calendar(entry_id: ShortText, caller: Operator) -> None:
    calendar.remove_entry(caller.host, caller.name, entry_id)
