"""Reports as files that spreadsheets open correctly. Text never becomes a formula."""

import codecs
import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import chain
from typing import Any, Literal

from pydantic_core import to_json

from records.reports.builder import Report
from records.reports.rows import ROW_OF, Kind
from records.reports.workbooks import Write, write_workbook

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")

Form = Literal["xlsx", "csv", "json_lines", "json"]
"""`json` is one object, with the list `rows`."""


def write_file(kinds: Sequence[Kind], pieces: Iterable[Report], form: Form, write: Write) -> None:
    """Writes each piece as it comes. Only XLSX holds more than one kind."""
    match form:
        case "xlsx":
            write_workbook(kinds, pieces, write)
        case "csv":
            write(table_as_csv(ROW_OF[kinds[0]]._fields, ()))
            for piece in pieces:
                write(_csv_lines(piece.rows))
        case "json_lines":
            for piece in pieces:
                write(b"".join([to_json(record) + b"\n" for record in records_of(piece)]))
        case "json":
            write(b'{"rows":[')
            comma = b""
            for piece in pieces:
                listed = to_json(records_of(piece))[1:-1]
                write(listed and comma + listed)
                comma = b"," if listed else comma
            write(b"]}")


def records_of(report: Report) -> Iterator[dict[str, Any]]:
    """Each row as a dict, by column."""
    return (row._asdict() for row in report.rows)


def table_as_csv(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    # Without a byte order mark, Excel reads UTF-8 as the local code page.
    return codecs.BOM_UTF8 + _csv_lines(chain([headings], rows))


def _csv_lines(rows: Iterable[Sequence[object]]) -> bytes:
    @cache
    def as_text(text: str) -> str:
        return f"'{text}" if text.lstrip(" ").startswith(FORMULA_STARTS) else text

    text = io.StringIO(newline="")
    writer = csv.writer(text)
    writer.writerows([as_text(c) if isinstance(c, str) else c for c in row] for row in rows)
    return text.getvalue().encode()
