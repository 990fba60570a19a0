"""Reports as files that spreadsheets open correctly. Text never becomes a formula."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime
from functools import cache
from typing import Any

from pydantic_core import to_json
from rustpy_xlsxwriter import Format, write_worksheets

from records.errors import RecordsError
from records.reports.builder import Report

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
MAX_SHEET_ROWS = 1_048_575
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


def rendered(reports: Sequence[Report], form: str) -> bytes:
    """The file as `xlsx`, `csv` or `json`. Only XLSX holds more than the first report."""
    if form == "xlsx":
        return as_xlsx(reports)
    return as_csv(reports[0]) if form == "csv" else as_json_lines(reports[0])


def records_of(report: Report) -> Iterator[dict[str, Any]]:
    """Each row as a dict, by column."""
    return (row._asdict() for row in report.rows)


def as_json_lines(report: Report) -> bytes:
    return b"".join(to_json(record) + b"\n" for record in records_of(report))


def as_csv(report: Report) -> bytes:
    return table_as_csv(report.columns, report.rows)


def table_as_csv(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    @cache
    def as_text(text: str) -> str:
        return f"'{text}" if text.lstrip(" ").startswith(FORMULA_STARTS) else text

    text = io.StringIO(newline="")
    writer = csv.writer(text)
    writer.writerow(headings)
    writer.writerows([as_text(c) if isinstance(c, str) else c for c in row] for row in rows)
    # Without a byte order mark, Excel reads UTF-8 as the local code page.
    return text.getvalue().encode("utf-8-sig")


def as_xlsx(reports: Sequence[Report]) -> bytes:
    """A sheet for each report, with real dates, times and durations."""
    if any(len(report.rows) > MAX_SHEET_ROWS for report in reports):
        raise RecordsError("That is more rows than a sheet holds. Choose a shorter period, or CSV.")
    sheets: dict[str, Any] = {report.kind.capitalize(): _columns_of(report) for report in reports}
    formats = {name: Format().set_num_format(each) for name, each in NUMBER_FORMATS.items()}
    file = io.BytesIO()
    write_worksheets(
        [(name, _records(columns)) for name, columns in sheets.items()],
        file,
        freeze_panes={"general": {"row": 1}},
        bold_headers=True,
        autofilter=dict.fromkeys(sheets, True),
        column_widths={name: _widths(columns) for name, columns in sheets.items()},
        column_formats={
            name: {key: formats[key] for key in formats.keys() & columns.keys()}
            for name, columns in sheets.items()
        },
    )
    return file.getvalue()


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


def _records(columns: dict[str, Sequence[Any]]) -> Iterator[dict[str, Any]]:
    return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))


def _widths(columns: dict[str, Sequence[Any]]) -> Any:
    return {
        name: min(max(len(name), *(len(str(each)) for each in values[:200])) + 4, 50)
        for name, values in columns.items()
    }
