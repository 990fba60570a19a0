"""Reports and corrections."""

from datetime import datetime
from functools import reduce
from operator import or_
from typing import Annotated, Any, Literal, get_args, get_type_hints

from fastapi import APIRouter, Query, Response
from pydantic import Field, create_model
from pydantic_core import to_json

from doorpost.actions import reporting
from doorpost.web.api.schemas import FILE, Body, Day, Reply, Text, Word
from doorpost.web.api.search import Searching
from doorpost.web.auth import Operator, Viewer
from records.attendance import corrections
from records.attendance.corrections import Correction
from records.attendance.days import moment_in
from records.reports import exports
from records.reports.builder import Selection
from records.reports.rows import DayRow, Kind, Row
from records.reports.today import Group, grouped

XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
TYPES = {"csv": "text/csv", "xlsx": XLSX}

router = APIRouter(tags=["attendance"])


def _model_of(row: type[Row]) -> type[Reply]:
    fields: Any = {name: (hint, ...) for name, hint in get_type_hints(row).items()}
    model: type[Reply] = create_model(row.__name__, __base__=Reply, **fields)
    return model


ROW_MODELS: Any = {row: _model_of(row) for row in get_args(Row)}
AnyRow: Any = reduce(or_, ROW_MODELS.values())
DayOut: Any = ROW_MODELS[DayRow]


class Rows(Reply):
    rows: list[AnyRow]
    """`days` and `review` have DayRow, `denials` PassageRow, and each other kind its own."""


class Today(Reply):
    counts: dict[Group, int]
    found: int
    """In the group that was asked for, by the search."""
    rows: list[DayOut]


class Addition(Body):
    kind: Literal["add"]
    person_id: Word
    time: str = Field(max_length=40, examples=["2026-03-02T08:00"])
    """In ISO 8601. Without an offset it is on the clock of the person's site."""
    direction: Literal["in", "out"] | None = None
    reason: Text


class Voiding(Body):
    kind: Literal["void"]
    target: Word
    """The id of an event or of a correction."""
    reason: Text


class Excuse(Body):
    kind: Literal["excuse"]
    person_id: Word
    date: Day
    reason: Text


@router.get(
    "/reports/{kind}",
    response_model=Rows,
    responses={200: {"content": dict.fromkeys(TYPES.values(), FILE)}},
)
def get_report(
    kind: Kind,
    caller: Viewer,
    first: Annotated[Day | None, Query(alias="from", description="Default: today.")] = None,
    last: Annotated[Day | None, Query(alias="to")] = None,
    person_id: Annotated[list[Word], Query(max_length=200)] = [],  # noqa: B006
    department: Word | None = None,
    site: Word | None = None,
    form: Annotated[Literal["json", "csv", "xlsx"], Query(alias="format")] = "json",
) -> Response:
    """A workbook of `days` also holds the totals and the days to review."""
    today = datetime.now(caller.host.settings.site(site).timezone).date()
    selection = Selection(first or today, last or today, person_id, department, site)
    kinds: list[Kind] = ["days", "totals", "review"] if (kind, form) == ("days", "xlsx") else [kind]
    with caller.desk.reporting:
        reports = reporting.reports(caller.host, kinds, selection)
        # The console reads reports all day long. What leaves it as a file, or by a key, is noted.
        if form != "json" or caller.kind == "key":
            about = person_id[0] if len(person_id) == 1 else None
            parts = kind, f"{selection.first} to {selection.last}", department, site
            caller.audit("exported a report", about, ", ".join(filter(None, parts)))
        if form == "json":
            return Response(
                to_json({"rows": exports.records_of(reports[0])}), media_type="application/json"
            )
        name = f"{kind}-{selection.first}-{selection.last}.{form}"
        headers = {"Content-Disposition": f'attachment; filename="{name}"'}
        return Response(exports.rendered(reports, form), media_type=TYPES[form], headers=headers)


@router.get("/today")
def get_today(caller: Viewer, search: Searching, group: Group = "in") -> Today:
    """Who is in, late, missing or gone. Someone without a photo is never missing."""
    host = caller.host
    today = datetime.now(host.settings.site(None).timezone).date()
    with caller.desk.reporting:
        [days] = reporting.reports(host, ["days"], Selection(today, today))
    pictured = {person.person_id for person in host.store.people() if person.photo_ids}
    groups = grouped((day for day in days.rows if isinstance(day, DayRow)), pictured)
    found = [day for day in groups[group] if search.finds(day.person_id, day.name, day.department)]
    return Today(
        counts={name: len(rows) for name, rows in groups.items()},
        found=len(found),
        rows=[day._asdict() for day in found[search.page]],
    )


@router.post("/corrections", status_code=201)
def correct(
    wanted: Annotated[Addition | Voiding | Excuse, Field(discriminator="kind")], caller: Operator
) -> Correction:
    """The report `corrections` lists them."""
    host, author = caller.host, caller.account.name
    with host.database.begin() as connection:
        if isinstance(wanted, Voiding):
            made = corrections.void(connection, wanted.target, author, wanted.reason)
        else:
            person = host.store.require(wanted.person_id)
            who, zone = person.person_id, host.settings.site(person.sites[0]).timezone
            if isinstance(wanted, Excuse):
                made = corrections.excuse(connection, who, wanted.date, zone, author, wanted.reason)
            else:
                moment = moment_in(wanted.time, zone)
                made = corrections.add(
                    connection, who, moment, wanted.direction, author, wanted.reason
                )
    caller.audit("made a correction", made.person_id, made.kind)
    return made
