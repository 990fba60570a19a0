"""Reports as files that spreadsheets open correctly. Text never becomes a formula."""

import csv
import io
from collections.abc import Iterator, Sequence
from datetime import date
from functools import cache
from typing import Any

from pydantic_core import to_json
from rustpy_xlsxwriter import write_worksheets

from records.errors import RecordsError
from records.reports.builder import Report

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
MAX_SHEET_ROWS = 1_048_575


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
    @cache
    def as_text(text: str) -> str:
        return f"'{text}" if text.lstrip(" ").startswith(FORMULA_STARTS) else text

    text = io.StringIO(newline="")
    writer = csv.writer(text)
    writer.writerow(report.columns)
    writer.writerows([as_text(c) if isinstance(c, str) else c for c in row] for row in report.rows)
    # Without a byte order mark, Excel reads UTF-8 as the local code page.
    return text.getvalue().encode("utf-8-sig")


def as_xlsx(reports: Sequence[Report]) -> bytes:
    """A sheet for each report. Times are text, since a cell has no room for their offset."""
    if any(len(report.rows) > MAX_SHEET_ROWS for report in reports):
        raise RecordsError("That is more rows than a sheet holds. Choose a shorter period, or CSV.")
    sheets: dict[str, Any] = {}
    for report in reports:
        records = list(records_of(report)) or [dict.fromkeys(report.columns)]
        for record in records:
            if record.get("date"):
                record["date"] = date.fromisoformat(record["date"])
        sheets[report.kind.capitalize()] = records
    file = io.BytesIO()
    write_worksheets(
        list(sheets.items()),
        file,
        freeze_panes={"general": {"row": 1}},
        datetime_format="yyyy-mm-dd",
        bold_headers=True,
        autofilter=dict.fromkeys(sheets, True),
        column_widths={name: _widths(records) for name, records in sheets.items()},
    )
    return file.getvalue()


def _widths(records: list[dict[str, Any]]) -> Any:
    sample = records[:200]
    return {
        key: min(max(len(key), *(len(str(r[key])) for r in sample)) + 4, 50) for key in sample[0]
    }
