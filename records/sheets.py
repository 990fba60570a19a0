"""The cells of a CSV or XLSX file, as spreadsheets save them."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from datetime import date, datetime
from itertools import islice
from typing import Any

from records.settings import RecordsError

MAX_BYTES = 50_000_000
MAX_UNPACKED_BYTES = 300_000_000
MAX_ROWS = 500_000
MAX_COLUMNS = 200
OLD_EXCEL = b"\xd0\xcf\x11\xe0"

Sheet = Iterator[list[str]]


def readings(content: bytes) -> Iterator[Sheet]:
    """Each way to read it as rows of text: a workbook's sheets, or a CSV by each separator."""
    if len(content) > MAX_BYTES:
        raise RecordsError(f"it is larger than {MAX_BYTES // 10**6} MB")
    if content.startswith(OLD_EXCEL):
        raise RecordsError("it is in the old .xls format, or has a password; save it as .xlsx")
    if content.startswith(b"PK\x03\x04"):
        yield from _worksheets(content)
        return
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        row = content.count(b"\n", 0, error.start) + 1
        raise RecordsError(
            f"row {row} is not UTF-8 text; save it as CSV UTF-8, or as .xlsx"
        ) from None
    for separator in ",;\t|":
        yield _bounded(_csv_rows(text, separator))


def _csv_rows(text: str, separator: str) -> Sheet:
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True
    )
    try:
        yield from reader
    except csv.Error as error:
        raise RecordsError(f"row {reader.line_num} is not CSV: {error}") from None


def _worksheets(content: bytes) -> Iterator[Sheet]:
    from openpyxl import load_workbook

    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise RecordsError(f"it unpacks to more than {MAX_UNPACKED_BYTES // 10**6} MB")
        with warnings.catch_warnings(action="ignore"):
            book: Any = load_workbook(io.BytesIO(content), read_only=True, data_only=True)
    except (zipfile.BadZipFile, KeyError, ValueError, OSError, SyntaxError):
        raise RecordsError("it is damaged, or is no .xlsx workbook") from None
    for sheet in book.worksheets:
        if sheet.sheet_state == "visible":
            sheet.reset_dimensions()
            yield _bounded([*map(_shown, row[:MAX_COLUMNS])] for row in sheet.iter_rows())


def _shown(cell: Any) -> str:
    value = cell.value
    if isinstance(value, date):
        return (value.date() if isinstance(value, datetime) else value).isoformat()
    if isinstance(value, int | float) and value == int(value):
        # An id such as 0042 is often the number 42, shown with the format 0000.
        padded = re.fullmatch("0+", cell.number_format or "")
        return str(int(value)).zfill(len(padded[0]) if padded else 0)
    return "" if value is None else str(value)


def _bounded(rows: Sheet) -> Sheet:
    for row in islice(rows, MAX_ROWS):
        yield [" ".join(cell.split()) for cell in row]
    if any(any(row) for row in islice(rows, MAX_ROWS)):
        raise RecordsError(f"it has more than {MAX_ROWS:,} rows")
