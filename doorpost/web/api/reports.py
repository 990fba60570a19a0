"""Reports, and today's attendance."""

from functools import partial, reduce
from operator import or_
from typing import Annotated, Any, Literal, get_args, get_type_hints

from fastapi import APIRouter, Depends, Query, Response
from pydantic import create_model

from common.times import today_in
from doorpost.actions import reporting
from doorpost.web.api.schemas import FILE, Day, Reply, ShortText, Text
from doorpost.web.api.search import Searching, folded
from doorpost.web.api.streaming import WrittenResponse
from doorpost.web.auth import Viewer
from records.reports.one_day import OneDay
from records.reports.rows import DayRow, Kind, Row, TotalRow
from records.reports.selection import Selection
from records.reports.today import OF_NOW, Group

XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
TYPES = {"csv": "text/csv", "xlsx": XLSX}

SHORT_DAYS = 20_000
"""A report of so few days of people never waits for a longer one."""

router = APIRouter(tags=["attendance"])


def _model_of(row: type[Row]) -> type[Reply]:
    fields: Any = {name: (hint, ...) for name, hint in get_type_hints(row).items()}
    model: type[Reply] = create_model(row.__name__, __base__=Reply, **fields)
    return model


ROW_MODELS: Any = {row: _model_of(row) for row in get_args(Row)}
AnyRow: Any = reduce(or_, ROW_MODELS.values())
DayOut: Any = ROW_MODELS[DayRow]
TotalOut: Any = ROW_MODELS[TotalRow]


class Rows(Reply):
    rows: list[AnyRow]
    """`denials` has PassageRow, `payroll` PayRow, and each other kind its own."""


class TodayRow(DayOut):  # type: ignore[misc]
    timezone: str
    """Of the person's site. The row's date and times are on its clock."""
    uncertain: bool
    """Whether they are `in` only because no exit was seen."""


class Today(Reply):
    counts: dict[Group, int]
    """`in`, `missing`, `gone` and `away` add up to everyone."""
    found: int
    """How many in the group that was asked for match the search."""
    rows: list[TodayRow]


class PersonDays(Reply):
    person_id: str
    name: str | None
    days: list[DayOut]
    total: TotalOut


class Grid(Reply):
    total: int
    """How many people match."""
    people: list[PersonDays]
    departments: list[str]
    """Those that anyone had in the period."""


def selection_of(
    caller: Viewer,
    first: Annotated[Day | None, Query(alias="from", description="Default: today.")] = None,
    last: Annotated[Day | None, Query(alias="to")] = None,
    person_id: Annotated[list[ShortText], Query(max_length=200)] = [],  # noqa: B006
    department: Annotated[Text | None, Query(description="Empty for those without one.")] = None,
    site: ShortText | None = None,
) -> Selection:
    today = today_in(caller.host.settings.site(site).timezone)
    return Selection(first or today, last or today, person_id, department, site)


Selected = Annotated[Selection, Depends(selection_of)]


@router.get(
    "/reports/{kind}",
    response_model=Rows,
    responses={200: {"content": dict.fromkeys(TYPES.values(), FILE)}},
)
def get_report(
    kind: Kind,
    caller: Viewer,
    selection: Selected,
    form: Annotated[Literal["json", "csv", "xlsx"], Query(alias="format")] = "json",
) -> Response:
    """A workbook of `days` also holds the totals and the days to review."""
    kinds = reporting.WORKBOOK if (kind, form) == ("days", "xlsx") else [kind]
    host, state = caller.host, caller.state
    actor = None if form == "json" and caller.kind == "session" else caller.name
    people = len(selection.person_ids) or host.gallery.count_people()
    days = (selection.last - selection.first).days + 1
    lane = state.short_reports if people * days <= SHORT_DAYS else state.long_reports
    name = f"{kind}-{selection.first}-{selection.last}.{form}"
    return WrittenResponse(
        partial(
            reporting.write_report, host, actor, kinds, selection, form, shared=state.shared_work
        ),
        state.musters if kind in OF_NOW else lane,
        TYPES.get(form, "application/json"),
        {"Content-Disposition": f'attachment; filename="{name}"'} if form in TYPES else {},
    )


@router.get("/today")
def get_today(caller: Viewer, search: Searching, group: Group = "in") -> Today:
    """Who is in, late, missing, gone or not expected. Someone without a photo is never missing."""
    counts, found, page = reporting.attendance_today(
        caller.host, caller.state.shared_work, group, search.finds, search.page
    )
    rows = [
        TodayRow(**row._asdict(), timezone=each.zone, uncertain=each.uncertain)
        for each, row in page
    ]
    return Today(counts=counts, found=found, rows=rows)


@router.get("/attendance")
def get_attendance(caller: Viewer, selection: Selected, search: Searching) -> Grid:
    """A page of people by name, each with their days and their total."""
    with caller.state.reporting():
        grid = reporting.attendance_grid(
            caller.host, selection, search.finds, folded, search.page, caller.state.shared_work
        )
    if caller.name_if_key:
        reporting.audit_export(caller.host, caller.name, "days", selection)
    people = [
        PersonDays(
            person_id=each.person_id,
            name=each.name,
            days=[day._asdict() for day in each.days],
            total=each.total._asdict(),
        )
        for each in grid.people
    ]
    return Grid(total=grid.total, people=people, departments=grid.departments)


@router.get("/attendance/day")
def get_day(caller: Viewer, person_id: ShortText, date: Day) -> OneDay:
    """Every passage of one person's day, counted or not, and those that seem to be missing."""
    day = reporting.describe_day(caller.host, person_id, date)
    if caller.name_if_key:
        reporting.audit_export(
            caller.host, caller.name, "passages", Selection(date, date, [person_id])
        )
    return day
