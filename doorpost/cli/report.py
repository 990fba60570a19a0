"""`doorpost report`."""

import gc
import sys
from contextlib import nullcontext
from enum import StrEnum
from operator import itemgetter
from pathlib import Path
from typing import Annotated, Any

import typer

from common.errors import UsageError
from doorpost.cli.terminal import Config, Json, audited, note, print_table
from doorpost.cli.times import parse_day

Format = StrEnum("Format", "table csv xlsx json")
Kind = StrEnum("Kind", "days totals review counted passages denials corrections inside")


def report(
    first: Annotated[str, typer.Option("--from", help="A date, today or yesterday.")] = "today",
    last: Annotated[str, typer.Option("--to", help="The last day, which is included.")] = "today",
    form: Annotated[
        Format | None, typer.Option("--format", help="Default: by --output, or table.")
    ] = None,
    kind: Annotated[
        Kind | None, typer.Option(help="Default: days; in a table or XLSX, with totals.")
    ] = None,
    person: Annotated[list[str] | None, typer.Option(help="May be repeated.")] = None,
    department: Annotated[str | None, typer.Option()] = None,
    site: Annotated[str | None, typer.Option()] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", dir_okay=False)] = None,
    as_json: Json = False,
    config: Config = None,
) -> None:
    """Attendance, passages, denials, or who is inside."""
    from common.files import private_file
    from doorpost.actions import reporting
    from records.reports import exports
    from records.reports.builder import Selection

    gc.disable()  # a report makes millions of objects, and no cycle
    by_suffix = output and {".xlsx": "xlsx", ".json": "json", ".jsonl": "json"}.get(
        output.suffix.lower(), "csv"
    )
    chosen = "json" if as_json else form or by_suffix or "table"
    if (chosen == "xlsx" and not output and sys.stdout.isatty()) or (chosen == "table" and output):
        raise UsageError("A table is for the terminal, and XLSX for a file: see --output.")
    usual = {"table": ["days", "totals"], "xlsx": ["days", "totals", "review"]}.get(
        chosen, ["days"]
    )
    kinds: Any = [kind.value] if kind else usual
    with audited(config, None if chosen == "table" else "exported a report") as host:
        zone = host.settings.site(site).timezone
        period = parse_day(first, zone), parse_day(last, zone)
        if period[1] < period[0]:
            raise UsageError(f"--to ({period[1]}) lies before --from ({period[0]}).")
        reports = reporting.reports(host, kinds, Selection(*period, person or (), department, site))

    if chosen == "table":
        for each in reports:
            # A terminal is narrow, so columns that say nothing are left out.
            shown = [
                n for n in range(len(each.columns)) if any(row[n] is not None for row in each.rows)
            ]
            if shown:
                print_table([each.columns[n] for n in shown], map(itemgetter(*shown), each.rows))
            else:
                note(f"The report of {each.kind} has no rows.")
            print()
        return
    with private_file(output) if output else nullcontext(sys.stdout.buffer) as file:
        file.write(exports.rendered(reports, chosen))
