"""The cells of a CSV or XLSX file, as spreadsheets save them."""

import csv
import io
from collections.abc import Iterator

from common.texts import tidy
from records.errors import RecordsError
from records.roster.workbook import SHEET_COLUMNS, SHEET_ROWS, Reading, Sheet, worksheets

MAX_BYTES = 50_000_000
MAX_ROWS = 500_000
OLD_EXCEL = b"\xd0\xcf\x11\xe0"


class NotCsvError(RecordsError):
    """The file is not valid CSV with the separator that was tried."""


def readings(content: bytes) -> Iterator[Reading]:
    """Each way to read a file as rows of text: a workbook's sheets, or a CSV by each separator."""
    if not content:
        raise RecordsError("it is empty")
    if len(content) > MAX_BYTES:
        raise RecordsError(f"it is larger than {MAX_BYTES // 10**6} MB")
    if content.startswith(OLD_EXCEL):
        raise RecordsError("it is in the old .xls format, or has a password; save it as .xlsx")
    if content.startswith(b"PK\x03\x04"):
        yield from (Reading(_bounded(rows), unread) for rows, unread in worksheets(content))
        return
    try:
        content.decode()
    except UnicodeDecodeError as error:
        row = content.count(b"\n", 0, error.start) + 1
        raise RecordsError(
            f"row {row} is not UTF-8 text; save it as CSV UTF-8, or as .xlsx"
        ) from None
    for separator in ",;\t|":
        yield Reading(_bounded(_csv_rows(content, separator)))


def _csv_rows(content: bytes, separator: str) -> Sheet:
    separators = 0

    def lines() -> Iterator[str]:
        """Refuses a row with too many cells before the reader builds it. A row may span lines."""
        nonlocal separators
        text = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", newline="")
        for number, line in enumerate(text, 1):
            separators += line.count(separator)
            if separators > SHEET_COLUMNS:
                raise RecordsError(f"row {number} has more than {SHEET_COLUMNS:,} cells")
            yield line

    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for row in reader:
            separators = 0
            yield [cell and tidy(cell) for cell in row] if any(row) else []
    except csv.Error as error:
        raise NotCsvError(f"row {reader.line_num} is not CSV: {error}") from None


def _bounded(rows: Sheet) -> Sheet:
    """Limits the number of rows. Empty ones may go further, since spreadsheets save them too."""
    for number, row in enumerate(rows, 1):
        if number > (MAX_ROWS if any(row) else SHEET_ROWS):
            raise RecordsError(f"it has more than {MAX_ROWS:,} rows")
        yield row
