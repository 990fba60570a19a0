"""Parsing a roster, which is a staff list. All of it is checked before anything is imported."""

import dataclasses
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from openpyxl.utils.cell import get_column_letter

from common.texts import tidy
from gallery.errors import GalleryError
from gallery.people import SITE_NAME, clean_id
from records.errors import ChoiceError, RecordsError
from records.roster.dates import Order, order_of, parse_date
from records.roster.remarks import listed
from records.roster.spreadsheets import NotCsvError, readings
from records.roster.sum_rows import sum_label
from records.roster.workbook import UNCALCULATED, Sheet

HEADINGS = {
    "id": ("personid", "employeeid", "staffid", "employeenumber", "employeeno", "personnelnumber"),
    "name": ("fullname", "employeename"),
    "department": ("dept",),
    "shift": (),
    "groups": ("group",),
    "sites": ("site",),
    "photo": ("photofile",),
    "consent_date": ("consent",),
    "valid_from": (),
    "valid_until": ("validto",),
    "shift_from": (),
    "shift_until": ("shiftto",),
}
DATES = ("consent_date", "valid_from", "valid_until", "shift_from", "shift_until")
LISTS = ("groups", "sites")
PER_ROW_FIELDS = ("shift", "shift_from", "shift_until", "photo")
"""A person may have several rows that differ in these fields, for a rota or more photos."""

TITLE_ROWS = 30
MAX_CELL_CHARS = 500
NO_VALUE = "a formula was saved without its value; open the file in a spreadsheet and save it again"
SHEET_ERROR = re.compile(r"#(N/A|N/D|N/B|NV|GETTING_DATA|[¡¿]?[A-ZÀ-ÞА-Я]+(/0)?[!?])|Err:5\d\d")
"""Such as #REF! and #DIV/0!. A CSV holds them in the spreadsheet's language, such as #BEZUG!."""


@dataclass(frozen=True)
class Roster:
    """A roster's checked rows, each as text by field."""

    rows: dict[int, dict[str, str]]
    """By row number. Dates are in ISO 8601, and the items of a list are parted by line breaks."""
    ignored: Sequence[str] = ()
    """The headings that match no field."""
    headings: Mapping[str, str] = dataclasses.field(default_factory=dict)
    """The heading of each field that it has."""
    unread: Sequence[str] = ()
    """A remark on each other part of the file that is left out."""


def read_roster(content: bytes, columns: Mapping[str, str], order: Order | None) -> Roster:
    """Parses a CSV or XLSX file. `columns` maps a field to its heading, if that is unusual."""
    if unknown := columns.keys() - HEADINGS.keys():
        raise RecordsError(
            f"{min(unknown)} is not a field of a roster. The fields are: {', '.join(HEADINGS)}"
        )
    fields = {
        _normalised(word): field
        for field, words in HEADINGS.items()
        for word in (field, *words)
        if field not in columns
    }
    fields |= {_normalised(heading): field for field, heading in columns.items()}
    for sheet, unread_parts in readings(content):
        for number, cells in enumerate(_title_rows(sheet), 1):
            found = [fields.get(_normalised(cell)) if cell else None for cell in cells]
            if "id" in found:
                if UNCALCULATED in cells:  # it may be the heading of a field
                    raise RecordsError(f"row {number}: {NO_VALUE}")
                _check_headings(number, found, columns)
                pairs = list(zip(found, cells, strict=True))
                ignored = [cell for field, cell in pairs if cell and not field]
                headings = {field: cell for field, cell in pairs if field}
                rows, unread = _rows(sheet, number, cells, found)
                return Roster(_cleaned(rows, order), ignored, headings, [*unread, *unread_parts()])
    raise ChoiceError("no column is headed id; choose the column of the ids", "column")


def roster_of(row: dict[str, str]) -> Roster:
    """A roster of one person, as from a form. Errors name a field as the form's label does."""
    cells = {field: tidy(text) for field, text in row.items()}
    _clean_row(cells, "Nothing was saved", None, _as_label)
    return Roster({1: cells})


def _as_label(field: str) -> str:
    return f'"{field.replace("_", " ").capitalize()}"'


def _title_rows(sheet: Sheet) -> Sheet:
    """The rows in which to look for headings. A CSV error may only mean the wrong separator."""
    with suppress(NotCsvError):
        yield from islice(sheet, TITLE_ROWS)


def _normalised(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.casefold())


def _check_headings(number: int, found: list[str | None], columns: Mapping[str, str]) -> None:
    for field in HEADINGS:
        if found.count(field) > 1:
            raise ChoiceError(f"row {number} has two columns for {field}; choose one", "column")
        if field in columns and field not in found:
            raise RecordsError(f"row {number} has no heading {columns[field]!r}")


def _check_calculated(number: int, row: dict[str, str]) -> None:
    for field, text in row.items():
        if text == UNCALCULATED:
            raise RecordsError(f"row {number}, {field}: {NO_VALUE}")
        if SHEET_ERROR.fullmatch(text):
            raise RecordsError(
                f"row {number}, {field}: {text} is a spreadsheet's error; "
                "mend the formula, or type the value"
            )


def _rows(
    sheet: Sheet, above: int, headings: list[str], fields: list[str | None]
) -> tuple[dict[int, dict[str, str]], list[str]]:
    """The rows of people, and remarks on the rows and columns that are left out."""
    rows, sums, blank = {}, [], []
    indexes = {field: index for index, field in enumerate(fields) if field}
    unheaded, filled = [index for index, cell in enumerate(headings) if not cell], set[int]()
    for number, cells in enumerate(sheet, above + 1):
        if not any(cells):
            continue
        row = {
            field: cells[index] if index < len(cells) else "" for field, index in indexes.items()
        }
        if cells != headings and (label := sum_label(cells, row["id"])):
            sums.append(f"{number} ({label[:MAX_CELL_CHARS]})")
            continue
        if any(cell not in ("", UNCALCULATED) for cell in cells[len(fields) :]):
            raise RecordsError(
                f"row {number} has more cells than there are headings; "
                "put quotes around text that holds the separator"
            )
        filled.update(index for index in unheaded if index < len(cells) and cells[index])
        _check_calculated(number, row)
        alone = len(row) > 1 and sum(map(bool, row.values())) == 1
        if alone and row["id"] and not re.fullmatch(r"\w[\w./@-]*", row["id"]):
            text = row["id"][:MAX_CELL_CHARS]
            raise RecordsError(
                f"row {number} holds only {text!r}, which does not look like a person; "
                "delete that row"
            )
        if not any(row.values()):
            blank.append(number)
        elif cells != headings:
            rows[number] = row
    left_out: dict[str, Sequence[object]] = {
        "Rows that are sums and no people, and are left out": sums,
        "Rows that are empty in every column that is used, and are left out": blank,
        "Columns that have no heading, and are not used": [
            get_column_letter(index + 1) for index in sorted(filled)
        ],
    }
    return rows, [f"{text}: {listed(places)}." for text, places in left_out.items() if places]


def _cleaned(rows: dict[int, dict[str, str]], order: Order | None) -> dict[int, dict[str, str]]:
    """Normalises the values, and merges what each person's rows say into their first row."""
    order = order or order_of(row.get(field, "") for row in rows.values() for field in DATES)
    first_of: dict[str, int] = {}
    for number, row in rows.items():
        _clean_row(row, f"row {number}", order)
        first = first_of.setdefault(row["id"], number)
        for field in [f for f in row if f not in PER_ROW_FIELDS]:
            if row[field] and rows[first][field] and row[field] != rows[first][field]:
                raise RecordsError(
                    f"rows {first} and {number} have the id {row['id']}, and differ in {field}"
                )
            rows[first][field] = rows[first][field] or row[field]
    return rows


def _clean_row(
    row: dict[str, str], label: str, order: Order | None, name_of: Callable[[str], str] = str
) -> None:
    for field, text in row.items():
        try:
            row[field] = _value(field, text, order)
        except ChoiceError as error:
            raise ChoiceError(f"{label}, {name_of(field)}: {error}", error.option) from None
        except (ValueError, GalleryError) as error:
            raise RecordsError(f"{label}, {name_of(field)}: {str(error).rstrip('.')}") from None
    for start, end in (("valid_from", "valid_until"), ("shift_from", "shift_until")):
        if row.get(end) and row[end] < row.get(start, ""):
            raise RecordsError(f"{label}: {name_of(end)} lies before {name_of(start)}")


def _value(field: str, text: str, order: Order | None) -> str:
    if len(text) > MAX_CELL_CHARS or re.search(r"[\x00-\x1f]", text):
        raise ValueError(f"it must be plain text of up to {MAX_CELL_CHARS} characters")
    if field == "id":
        if re.fullmatch(r"\d[.,]\d+E\+\d+", text):
            raise ValueError(f"a spreadsheet has rounded it to {text}; format the column as text")
        return clean_id(text)
    if field in DATES:
        return parse_date(text, order).isoformat() if text else ""
    if field in LISTS:
        items = list(dict.fromkeys(filter(None, map(str.strip, re.split("[,;|]", text)))))
        if field == "sites" and not all(re.fullmatch(SITE_NAME, item) for item in items):
            raise ValueError("a site's name is up to 64 letters, digits, '.', '_' and '-'")
        return "\n".join(items)
    return text
