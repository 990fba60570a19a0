"""`doorpost report`."""

import sys
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, closing, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from common.errors import UsageError
from doorpost.cli.terminal import Json, actor, note, opened, print_pages
from doorpost.cli.times import First, Last, Month, parse_period
from records.reports.rows import ROW_OF, Kind

if TYPE_CHECKING:
    from records.reports.builder import Report
    from records.reports.spool import Spool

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
    from records.reports.selection import Selection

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
            with reporting.report_pieces(host, kinds, selection) as pieces:
                _print_reports(kinds, pieces)
            return
        file_form: Any = "json_lines" if chosen == "json" else chosen
        with private_file(output) if output else nullcontext(sys.stdout.buffer) as file:
            reporting.write_report(host, actor(), kinds, selection, file_form, file.write)


def _print_reports(kinds: Sequence[Kind], pieces: Iterable["Report"]) -> None:
    """A column's width is known only after the last row."""
    from records.reports.builder import spool_of

    with ExitStack() as stack:
        spools = {kind: stack.enter_context(closing(spool_of(kind))) for kind in kinds}
        for piece in pieces:
            spools[piece.kind].add(piece.rows)
        for kind, spool in spools.items():
            _print_report(kind, spool)


def _print_report(kind: Kind, spool: "Spool[Any]") -> None:
    """A terminal is narrow, so it leaves out the columns that are empty, or add nothing."""
    names, filled = ROW_OF[kind]._fields, set()
    for page in spool:
        for name, cells in zip(names, zip(*page, strict=True), strict=True):
            if any(cells) if name.endswith("_min") else any(cell is not None for cell in cells):
                filled.add(name)
    if shown := [name for name in names if name in filled and name not in REPEATED]:
        print_pages(names, spool, shown)
    else:
        note(f"The report of {kind} has no rows.")
    print()
