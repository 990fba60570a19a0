"""Reports as files that spreadsheets open correctly. Text never becomes a formula."""

import csv
import json
from collections.abc import Iterator, Sequence
from datetime import date, datetime
from typing import IO, Any

from records.reports import Report
from records.settings import RecordsError

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
MAX_SHEET_ROWS = 1_048_575


def plain(value: Any) -> Any:
    return value.isoformat() if isinstance(value, date) else value


def records_of(report: Report) -> Iterator[dict[str, Any]]:
    return (dict(zip(report.columns, map(plain, row), strict=True)) for row in report.rows)


def write_json(report: Report, file: IO[str]) -> None:
    file.writelines(json.dumps(record) + "\n" for record in records_of(report))


def write_csv(report: Report, file: IO[str]) -> None:
    def cell(value: Any) -> Any:
        if isinstance(value, str):
            return f"'{value}" if value.lstrip(" ").startswith(FORMULA_STARTS) else value
        return plain(value)

    file.write("\ufeff")  # without it, Excel reads UTF-8 as the local code page
    writer = csv.writer(file)
    writer.writerow(report.columns)
    writer.writerows(map(cell, row) for row in report.rows)


def write_xlsx(reports: Sequence[Report], file: IO[bytes]) -> None:
    """A sheet for each report. Times are text, since a cell has no room for their offset."""
    from xlsxwriter import Workbook

    if any(len(report.rows) > MAX_SHEET_ROWS for report in reports):
        raise RecordsError("That is more rows than a sheet holds. Choose a shorter period, or CSV.")
    with Workbook(file, {"constant_memory": True, "default_date_format": "yyyy-mm-dd"}) as book:
        bold = book.add_format({"bold": True})
        for report in reports:
            sheet = book.add_worksheet(report.kind.capitalize())
            sheet.write_row(0, 0, report.columns, bold)
            sheet.freeze_panes(1, 0)
            sheet.autofilter(0, 0, len(report.rows), len(report.columns) - 1)
            for column, cells in enumerate(zip(report.columns, *report.rows[:200], strict=True)):
                sheet.set_column(column, column, min(max(len(str(c)) for c in cells) + 4, 50))
            for number, row in enumerate(report.rows, 1):
                for column, value in enumerate(row):
                    if isinstance(value, str | datetime):
                        sheet.write_string(number, column, plain(value))
                    elif isinstance(value, date):
                        sheet.write_datetime(number, column, value)
                    elif value is not None:
                        sheet.write_number(number, column, value)
