"""Reports and corrections."""

import threading
from datetime import date, datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field
from pydantic_core import to_json

from doorpost import reporting
from doorpost.web.access import Operator, Viewer
from doorpost.web.api.common import FILE, Body, Text, Word
from records import corrections, exports
from records.attendance import moment_in
from records.corrections import Correction
from records.reports import Kind, Selection

XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
TYPES = {"csv": "text/csv", "xlsx": XLSX}

router = APIRouter(tags=["attendance"])
_reporting = threading.Semaphore(2)


class Rows(BaseModel):
    rows: list[dict[str, str | bool | int | float | None]]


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
    date: date
    reason: Text


@router.get(
    "/reports/{kind}",
    response_model=Rows,
    responses={200: {"content": dict.fromkeys(TYPES.values(), FILE)}},
)
def get_report(
    kind: Kind,
    caller: Viewer,
    first: Annotated[date | None, Query(alias="from", description="Default: today.")] = None,
    last: Annotated[date | None, Query(alias="to")] = None,
    person: Annotated[list[Word], Query(max_length=200)] = [],  # noqa: B006
    department: Word | None = None,
    site: Word | None = None,
    form: Annotated[Literal["json", "csv", "xlsx"], Query(alias="format")] = "json",
) -> Response:
    """A workbook of `days` also holds the totals and the days to review."""
    today = datetime.now(caller.host.settings.site(site).timezone).date()
    selection = Selection(first or today, last or today, person, department, site)
    kinds: list[Kind] = ["days", "totals", "review"] if (kind, form) == ("days", "xlsx") else [kind]
    with _reporting:
        reports = reporting.reports(caller.host, kinds, selection)
        # The console reads reports all day long. What leaves it as a file, or by a key, is noted.
        if form != "json" or caller.kind == "key":
            caller.audit(
                "exported a report", None, f"{kind}, {selection.first} to {selection.last}"
            )
        if form == "json":
            return Response(
                to_json({"rows": exports.records_of(reports[0])}), media_type="application/json"
            )
        name = f"{kind}-{selection.first}-{selection.last}.{form}"
        headers = {"Content-Disposition": f'attachment; filename="{name}"'}
        return Response(exports.rendered(reports, form), media_type=TYPES[form], headers=headers)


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
