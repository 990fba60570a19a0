"""`doorpost report`."""

import gc
import sys
from contextlib import nullcontext
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from common.errors import UsageError
from doorpost.cli.terminal import Json, actor, note, opened, print_table
from doorpost.cli.times import First, Last, Month, parse_period
from records.reports.rows import Kind

if TYPE_CHECKING:
    from records.reports.builder import Report

Format = Literal["table", "csv", "xlsx", "json"]
REPEATED = ("inside_min", "payable_min", "regular_min", "first_day", "last_day")
People = Annotated[list[str] | None, typer.Option("--person", help="May be repeated.")]
Department = Annotated[str | None, typer.Option(help='"" selects those without one.')]


def report(
    first: First = None,
    last: Last = None,
    month: Month = None,
    form: Annotated[
        Format | None, typer.Option("--format", help="Default: by --output, or table.")
    ] = None,
    kind: Annotated[
        Kind | None, typer.Option(help="Default: days; in a table or XLSX, with totals.")
    ] = None,
    person: People = None,
    department: Department = None,
    site: Annotated[str | None, typer.Option()] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", dir_okay=False)] = None,
    as_json: Json = False,
) -> None:
    """Report attendance, pay, passages, denials, spoofs, or who is inside."""
    from common.files import private_file
    from doorpost.actions import reporting
    from records.reports import exports
    from records.reports.selection import Selection

    gc.disable()  # a report makes millions of objects, and no cycle
    by_suffix = output and {".xlsx": "xlsx", ".json": "json", ".jsonl": "json"}.get(
        output.suffix.lower(), "csv"
    )
    chosen = "json" if as_json else form or by_suffix or "table"
    if (chosen == "xlsx" and not output and sys.stdout.isatty()) or (chosen == "table" and output):
        raise UsageError("A table is for the terminal, and XLSX for a file: see --output.")
    usual = {"table": ["days", "totals"], "xlsx": reporting.WORKBOOK}.get(chosen, ["days"])
    kinds: Any = [kind] if kind else usual
    with opened() as host:
        zone = host.settings.site(site).timezone
        period = parse_period(first, last, month, zone)
        selection = Selection(*period, person or (), department, site)
        if chosen == "table":
            for each in reporting.build_reports(host, kinds, selection):
                _print_report(each)
            return
        reports = reporting.export_reports(host, actor(), kinds, selection)
    with private_file(output) if output else nullcontext(sys.stdout.buffer) as file:
        file.write(exports.rendered(reports, chosen))


def _print_report(report: "Report") -> None:
    """A terminal is narrow, so it leaves out the columns that are empty, or add nothing."""
    shown = [
        n
        for n, name in enumerate(report.columns)
        if name not in REPEATED
        and any(row[n] if name.endswith("_min") else row[n] is not None for row in report.rows)
    ]
    if shown:
        print_table([report.columns[n] for n in shown], map(itemgetter(*shown), report.rows))
    else:
        note(f"The report of {report.kind} has no rows.")
    print()
