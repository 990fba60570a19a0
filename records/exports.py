"""Reports as files that spreadsheets open correctly. Text never becomes a formula."""

import csv
import io
from collections.abc import Iterator, Sequence
from datetime import date
from functools import cache
from typing import Any

from pydantic_core import to_json

from records.reports import Report
from records.settings import RecordsError

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
MAX_SHEET_ROWS = 1_048_575


def rendered(reports: Sequence[Report], form: str) -> bytes:
    """Only a workbook holds more than the first."""
    if form == "xlsx":
        return as_xlsx(reports)
    return as_csv(reports[0]) if form == "csv" else as_json_lines(reports[0])


def records_of(report: Report) -> Iterator[dict[str, Any]]:
    return (dict(zip(report.columns, row, strict=True)) for row in report.rows)


def as_json_lines(report: Report) -> bytes:
    return b"".join(to_json(record) + b"\n" for record in records_of(report))


def as_csv(report: Report) -> bytes:
    @cache
    def defused(text: str) -> str:
        return f"'{text}" if text.lstrip(" ").startswith(FORMULA_STARTS) else text

    writer = csv.writer(text := io.StringIO(newline=""))
    writer.writerow(report.columns)
    writer.writerows([defused(c) if isinstance(c, str) else c for c in row] for row in report.rows)
    # Without the mark at its start, Excel reads UTF-8 as the local code page.
    return text.getvalue().encode("utf-8-sig")


def as_xlsx(reports: Sequence[Report]) -> bytes:
    """A sheet for each report. Times are text, since a cell has no room for their offset."""
    from xlsxwriter import Workbook

    if any(len(report.rows) > MAX_SHEET_ROWS for report in reports):
        raise RecordsError("That is more rows than a sheet holds. Choose a shorter period, or CSV.")
    file = io.BytesIO()
    with Workbook(file, {"constant_memory": True, "default_date_format": "yyyy-mm-dd"}) as book:
        bold = book.add_format({"bold": True})
        for report in reports:
            sheet = book.add_worksheet(report.kind.capitalize())
            sheet.write_row(0, 0, report.columns, bold)
            sheet.freeze_panes(1, 0)
            sheet.autofilter(0, 0, len(report.rows), len(report.columns) - 1)
            for column, cells in enumerate(zip(report.columns, *report.rows[:200], strict=True)):
                sheet.set_column(column, column, min(max(len(str(c)) for c in cells) + 4, 50))
            dates = report.columns.index("date") if "date" in report.columns else None
            for number, row in enumerate(report.rows, 1):
                for column, value in enumerate(row):
                    if column == dates:
                        sheet.write_datetime(number, column, date.fromisoformat(value))
                    elif isinstance(value, str):
                        sheet.write_string(number, column, value)
                    elif value is not None:
                        sheet.write_number(number, column, value)
    return file.getvalue()
