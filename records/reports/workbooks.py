"""Reports as the sheets of a workbook, with real dates, times and durations."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from datetime import date, datetime
from itertools import chain, islice, repeat
from tempfile import TemporaryFile
from typing import Any

from rustpy_xlsxwriter import Format, write_worksheets

from records.errors import RecordsError
from records.reports.builder import Report, spool_of
from records.reports.rows import Kind
from records.reports.spool import Spool

MAX_SHEET_ROWS = 1_048_575
TOO_MANY_ROWS = "That is more rows than a sheet holds. Choose a shorter period, or CSV."
CHUNK_BYTES = 1 << 20
ROWS_FOR_WIDTH = 200
DAY_MIN = 1440
DATES = ("date", "first_day", "last_day")
TIMES = ("first_in", "last_out", "time", "made", "since", "last_seen")
SPARSE = (
    *("estimated_min", "proposed_min", "overtime_min", "pending_overtime_min", "call_out_min"),
    *("night_min", "weekend_min", "holiday_min", "paid_leave_min", "unpaid_leave_min"),
)
"""These are mostly 0. A sheet leaves that out, which is easier to read and quicker to write."""

NUMBER_FORMATS = {
    **dict.fromkeys(DATES, "yyyy-mm-dd"),
    **dict.fromkeys(TIMES, "yyyy-mm-dd hh:mm:ss"),
    # Excel calculates with a negative duration, but would show it as ####.
    "duration": '[h]:mm;"see minutes"',
}

Write = Callable[[bytes], object]
"""Takes the next bytes of a file. It also gets none now and then, and may raise to end the work."""


def write_workbook(kinds: Sequence[Kind], pieces: Iterable[Report], write: Write) -> None:
    """A sheet for each kind. They are written one after another, so the rows wait on the disk."""
    with ExitStack() as stack:
        spools = {kind: stack.enter_context(closing(spool_of(kind))) for kind in kinds}
        for piece in pieces:
            spools[piece.kind].add(piece.rows)
            if spools[piece.kind].row_count > MAX_SHEET_ROWS:
                raise RecordsError(TOO_MANY_ROWS)
            write(b"")
        file = stack.enter_context(TemporaryFile())
        # Given a file object instead of a path, the library would build all of it in memory.
        _write_sheets(spools, f"/dev/fd/{file.fileno()}", write)
        file.seek(0)
        while chunk := file.read(CHUNK_BYTES):
            write(chunk)


def _write_sheets(spools: dict[Kind, Spool[Any]], path: str, write: Write) -> None:
    def records(kind: Kind) -> Iterator[Iterable[dict[str, Any]]]:
        for rows in spools[kind] if spools[kind].row_count else [[]]:
            write(b"")
            columns = _columns_of(Report(kind, rows))
            yield map(dict, map(zip, repeat([*columns]), zip(*columns.values(), strict=True)))

    sheets: Any = [(kind.capitalize(), chain.from_iterable(records(kind))) for kind in spools]
    tops = {
        kind.capitalize(): _columns_of(
            Report(kind, [*islice(chain.from_iterable(spool), ROWS_FOR_WIDTH)])
        )
        for kind, spool in spools.items()
    }
    formats = {name: Format().set_num_format(each) for name, each in NUMBER_FORMATS.items()}
    write_worksheets(
        sheets,
        path,
        freeze_panes={"general": {"row": 1}},
        bold_headers=True,
        autofilter=dict.fromkeys(tops, True),
        column_widths={name: _widths(columns) for name, columns in tops.items()},
        column_formats={
            name: {key: formats[key] for key in formats.keys() & columns.keys()}
            for name, columns in tops.items()
        },
    )


def _columns_of(report: Report) -> dict[str, Sequence[Any]]:
    """The cells by heading. A cell has no room for a time's offset, so that gets a column."""
    rows: Sequence[Sequence[Any]] = report.rows or [[None] * len(report.columns)]
    columns: dict[str, Sequence[Any]] = {}
    for name, values in zip(report.columns, zip(*rows, strict=True), strict=True):
        if name in TIMES:
            columns[name] = [text and datetime.fromisoformat(text[:19]) for text in values]
            columns[f"{name}_offset"] = [text and text[19:] for text in values]
        elif name in DATES:
            columns[name] = [text and date.fromisoformat(text) for text in values]
        elif name == "duration":
            columns[name] = [minutes and minutes / DAY_MIN for minutes in columns["minutes"]]
        elif name in SPARSE:
            columns[name] = [each or None for each in values]
        else:
            columns[name] = values
    return columns


def _widths(columns: dict[str, Sequence[Any]]) -> Any:
    return {
        name: min(max(len(name), *(len(str(each)) for each in values)) + 4, 50)
        for name, values in columns.items()
    }
