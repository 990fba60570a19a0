"""`doorpost review`."""

import gc
from contextlib import closing
from typing import TYPE_CHECKING, Annotated, Any

import typer

from common.errors import UsageError
from doorpost.cli.correct import By, author_of
from doorpost.cli.report import Department
from doorpost.cli.terminal import Json, actor, note, opened, print_json, print_pages
from doorpost.cli.times import First, Last, Month, parse_period
from records.attendance.statuses import Cause
from records.reports.rows import ROW_OF

if TYPE_CHECKING:
    from doorpost.actions.review import Verdict
    from doorpost.installation import Installation
    from records.reports.selection import Selection

app = typer.Typer(no_args_is_help=True, help="The days that need a person, and their cures.")

Person = Annotated[str | None, typer.Argument(metavar="[PERSON_ID]")]
OneDay = Annotated[str | None, typer.Argument(metavar="[DATE]")]
OfCause = Annotated[Cause | None, typer.Option(help="Only the days with this cause.")]
SHOWN = (
    "person_id",
    "name",
    "date",
    "review",
    "payable_min",
    "proposal",
    "proposed_min",
    "evidence",
)


@app.command("list")
def list_days(
    person_id: Person = None,
    first: First = None,
    last: Last = None,
    month: Month = None,
    cause: OfCause = None,
    department: Department = None,
    site: str | None = None,
    as_json: Json = False,
) -> None:
    """List the days, each with its proposal and the evidence for it."""
    from doorpost.actions import reporting
    from records.reports.builder import spool_of

    with opened() as host, closing(spool_of("review")) as spool:
        selection = _selection(host, person_id, (first, last, month), department, site)
        reporting.require_department(host, department)
        with reporting.report_pieces(host, ["review"], selection) as pieces:
            for piece in pieces:
                rows: Any = piece.rows
                spool.add([row for row in rows if cause in (None, row.review)])
        if not spool.row_count:
            note(f"No day from {selection.first} to {selection.last} needs a review.")
        elif as_json:
            for row in (row for page in spool for row in page):
                print_json(row._asdict())
        else:
            print_pages(ROW_OF["review"]._fields, spool, SHOWN)


def decide(
    context: typer.Context,
    person_id: Person = None,
    day: OneDay = None,
    everyone: Annotated[
        bool, typer.Option("--all", help="Every day that the filters pass.")
    ] = False,
    first: First = None,
    last: Last = None,
    month: Month = None,
    cause: OfCause = None,
    department: Department = None,
    site: str | None = None,
    why: Annotated[str | None, typer.Option("--why", "--reason")] = None,
    by: By = None,
) -> None:
    from doorpost.actions import review

    if bool(day) == everyone or (day and (first or last or month)):
        raise UsageError("Give a person and a date, or else --all with a period, as --month last.")
    verdict: Verdict = "accept" if context.info_name == "accept" else "keep"
    gc.disable()  # a month makes millions of objects, and no cycle
    with opened() as host:
        period = (day, day, None) if day else (first, last, month)
        selection = _selection(host, person_id, period, department, site)
        outcome = review.decide(
            host, actor(), verdict, selection, author=author_of(by), reason=why, cause=cause
        )
    note(f"Days {'accepted' if verdict == 'accept' else 'kept'}: {outcome.decided:,}.")
    if outcome.passed_over:
        note(
            f"Days passed over: {outcome.passed_over:,}. They have no proposal, or their cause "
            "is spoof, long_stay or unwatched, which you must name. See `doorpost review list`."
        )


app.command("accept", help="Carry out the proposal, so that its estimate is paid.")(decide)
app.command("keep", help="Leave the day as it is, and pay it as it stands.")(decide)


def _selection(
    host: "Installation",
    person_id: str | None,
    period: tuple[str | None, str | None, str | None],
    department: str | None,
    site: str | None,
) -> "Selection":
    from records.reports.selection import Selection

    days = parse_period(*period, host.settings.site(site).timezone)
    return Selection(*days, [person_id] if person_id else (), department, site)
