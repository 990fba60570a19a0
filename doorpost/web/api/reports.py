"""Reports, and today's attendance."""

from functools import reduce
from operator import or_
from typing import Annotated, Any, Literal, get_args, get_type_hints

from fastapi import APIRouter, Query, Response
from pydantic import create_model
from pydantic_core import to_json

from common.times import today_in
from doorpost.actions import reporting
from doorpost.web.api.schemas import FILE, Day, Reply, ShortText
from doorpost.web.api.search import Searching
from doorpost.web.auth import Viewer
from records.reports import exports
from records.reports.builder import Selection
from records.reports.rows import DayRow, Kind, Row
from records.reports.today import Group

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
    """How many in the group that was asked for match the search."""
    rows: list[DayOut]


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
    person_id: Annotated[list[ShortText], Query(max_length=200)] = [],  # noqa: B006
    department: ShortText | None = None,
    site: ShortText | None = None,
    form: Annotated[Literal["json", "csv", "xlsx"], Query(alias="format")] = "json",
) -> Response:
    """A workbook of `days` also holds the totals and the days to review."""
    today = today_in(caller.host.settings.site(site).timezone)
    selection = Selection(first or today, last or today, person_id, department, site)
    kinds = reporting.WORKBOOK if (kind, form) == ("days", "xlsx") else [kind]
    with caller.state.reporting:
        if form == "json" and caller.kind == "session":  # the console's screen
            reports = reporting.build_reports(caller.host, kinds, selection)
        else:
            reports = reporting.export_reports(caller.host, caller.name, kinds, selection)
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
    with caller.state.reporting:
        groups = reporting.attendance_today(caller.host)
    found = [day for day in groups[group] if search.finds(day.person_id, day.name, day.department)]
    return Today(
        counts={name: len(rows) for name, rows in groups.items()},
        found=len(found),
        rows=[day._asdict() for day in found[search.page]],
    )
