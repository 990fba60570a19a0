"""The visible sheets of an XLSX file, as rows of text.

openpyxl builds each row, the styles and the merged ranges whole before a caller can count them, so
a file of kilobytes can cost it gigabytes. We use it only for number formats and dates.
"""

import posixpath
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from itertools import repeat
from typing import NamedTuple
from xml.parsers.expat import ExpatError

from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format, is_timedelta_format
from openpyxl.utils.cell import column_index_from_string
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel, from_ISO8601

from common.texts import tidy
from records.errors import RecordsError
from records.roster.xml_parts import Parts

SHEET_ROWS = 1_048_576
SHEET_COLUMNS = 16_384
FORMAT_CHARS = 255
"""These three are Excel's own limits."""

MAX_STYLES = 200_000
READ_COLUMNS = 200
MAX_NAMED_SHEETS = 100
DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    ExpatError,
    EOFError,
    OSError,
    RuntimeError,  # from zipfile, for a flag such as that of encryption
    LookupError,
    ValueError,
    OverflowError,
)
ESCAPED = re.compile("_x(000[9AD]|005F)_")
USUAL_PARTS = {"sharedStrings": "xl/sharedStrings.xml", "styles": "xl/styles.xml"}
UNCALCULATED = "\0formula"
"""Stands for a formula that was saved without its value. XML cannot hold such a text."""

Sheet = Iterator[list[str]]


class Reading(NamedTuple):
    """One way to read a file as rows of text."""

    rows: Sheet
    unread: Callable[[], Iterable[str]] = tuple
    """Once the rows have been read, it gives a remark on each part of the file that was not."""


def worksheets(content: bytes) -> Iterator[Reading]:
    """The rows of each visible sheet. Damage raises RecordsError, also while rows are read."""
    with _reporting_damage():
        yield from _Workbook(Parts(content)).sheets()


@contextmanager
def _reporting_damage() -> Iterator[None]:
    try:
        yield
    except DAMAGE:
        raise RecordsError("it is damaged, or is no .xlsx workbook") from None


class _Tab(NamedTuple):
    title: str
    part: str
    is_visible: bool


class _Workbook:
    """A workbook's list of sheets, shared strings and number formats."""

    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        name = dict(self._links("").values()).get("officeDocument", "xl/workbook.xml")
        links = self._links(name)
        self._epoch = WINDOWS_EPOCH
        self._tabs = []
        self._too_wide: set[str] = set()
        for parent, tag, attributes, _ in parts.elements(name):
            if tag == "workbookPr" and attributes.get("date1904") in ("1", "true"):
                self._epoch = MAC_EPOCH
            elif parent == "sheets":
                title = tidy(attributes.get("name", ""))[:FORMAT_CHARS]
                is_visible = attributes.get("state", "visible") == "visible"
                ids = [link for key, link in attributes.items() if key.endswith(":id")]
                # A macro module has an empty link. A hidden sheet's may be broken.
                linked = [links[link] for link in ids if link in links or (link and is_visible)]
                self._tabs += [
                    _Tab(title, target, is_visible)
                    for kind, target in linked
                    if kind == "worksheet"
                ]
        known = (*USUAL_PARTS.items(), *links.values())
        by_kind = {kind: target for kind, target in known if target in parts}
        strings, styles = by_kind.get("sharedStrings"), by_kind.get("styles")
        self._strings = self._read_strings(strings) if strings else []
        self._formats = (self._read_formats(styles) if styles else {}) or {0: ""}

    def sheets(self) -> Iterator[Reading]:
        for tab in self._tabs:
            if tab.is_visible:
                yield Reading(self._rows(tab.part), partial(self._unread_beside, tab))

    def _unread_beside(self, read: _Tab) -> Iterator[str]:
        if read.part in self._too_wide:
            yield f"Only the first {READ_COLUMNS} columns are read. Move any that you need forward."
        others = [tab for tab in self._tabs if tab != read]
        for tab in filter(self._may_hold_text, others[:MAX_NAMED_SHEETS]):
            yield (
                f"The {'sheet' if tab.is_visible else 'hidden sheet'} {tab.title!r} is not read, "
                f"only {read.title!r}. To import it, save it as a file of its own."
            )
        if rest := others[MAX_NAMED_SHEETS:]:
            yield f"Sheets after these are not read either: {len(rest)}."

    def _may_hold_text(self, tab: _Tab) -> bool:
        try:
            return any(map(any, self._rows(tab.part)))
        except RecordsError:
            return True

    def _links(self, name: str) -> dict[str, tuple[str, str]]:
        """The kind and the name of each part that this one refers to, by the link's id."""
        folder, file = posixpath.split(name)
        listing = posixpath.join(folder, "_rels", f"{file}.rels")
        elements = self._parts.elements(listing) if listing in self._parts else ()
        return {
            attributes["Id"]: (
                posixpath.basename(attributes["Type"]),
                posixpath.normpath(posixpath.join(folder, attributes["Target"])).lstrip("/"),
            )
            for _, tag, attributes, _ in elements
            if tag == "Relationship"
        }

    def _read_strings(self, name: str) -> list[str]:
        strings, runs = [], []
        for parent, tag, _, text in self._parts.elements(name):
            if tag == "t" and parent != "rPh":  # rPh holds a pronunciation hint
                runs.append(text)
            elif tag == "si":
                strings.append(_joined(runs))
                runs.clear()
        return strings

    def _read_formats(self, name: str) -> dict[int, str]:
        """The number format of each style."""
        codes = dict(BUILTIN_FORMATS)
        used: list[int] = []
        for parent, _, attributes, _ in self._parts.elements(name):
            if parent == "numFmts":
                codes[int(attributes["numFmtId"])] = attributes.get("formatCode", "")[:FORMAT_CHARS]
            elif parent == "cellXfs":
                used.append(int(attributes.get("numFmtId", 0)))
            if len(used) + len(codes) > MAX_STYLES:
                raise RecordsError(f"it has more than {MAX_STYLES:,} styles")
        return {style: codes.get(number, "") for style, number in enumerate(used)}

    def _rows(self, name: str) -> Sheet:
        """The rows of one sheet. A row or a cell that the file leaves out is given as empty."""
        cells: list[str] = []
        runs: list[str] = []
        children: dict[str, str] = {}
        row = column = 0
        with _reporting_damage():
            for parent, tag, attributes, text in self._parts.elements(name):
                if tag == "t" and parent != "rPh":
                    runs.append(text)
                elif tag in ("v", "f"):
                    children[tag] = text
                elif tag == "c":
                    letters = attributes.get("r", "").rstrip("0123456789")
                    column = column_index_from_string(letters) if letters else column + 1
                    if column > SHEET_COLUMNS:
                        raise RecordsError(f"row {row + 1} has more than {SHEET_COLUMNS:,} cells")
                    if column <= READ_COLUMNS:
                        cells += [""] * (column - len(cells))
                        cells[column - 1] = self._shown(attributes, children, runs)
                    elif runs or children:
                        self._too_wide.add(name)
                    runs.clear()
                    children.clear()
                elif tag == "row" and parent == "sheetData":
                    above, row = row, int(float(attributes.get("r", row + 1)))
                    if not above < row <= SHEET_ROWS:
                        raise ValueError("a row is out of place")
                    yield from repeat([], row - above - 1)
                    yield cells
                    cells, column = [], 0

    def _shown(self, attributes: dict[str, str], children: dict[str, str], runs: list[str]) -> str:
        """A cell's text. `children` holds its value `v` and formula `f`, `runs` its inline text."""
        kind, value = attributes.get("t", "n"), children.get("v", "")
        if runs and (kind == "inlineStr" or not value):
            kind, value = "inlineStr", "".join(runs)
        if not value:
            empty_text = kind == "inlineStr" or (kind == "str" and "v" in children)
            return UNCALCULATED if "f" in children and not empty_text else ""
        text = _joined([value])
        if kind == "s":
            if not text.isdecimal():
                raise ValueError("it is no number of a shared string")
            text = self._strings[int(text)]
        elif kind == "d":
            text = _day(from_ISO8601(text))
        elif kind == "n":
            text = self._number(text, self._formats[int(attributes.get("s") or 0)])
        self._parts.spend(len(text))  # one long string may fill every cell
        return text

    def _number(self, text: str, code: str) -> str:
        number = int(text) if text.lstrip("-").isdecimal() else float(text)
        self._parts.spend(len(code))
        if is_date_format(code):
            try:
                return _day(from_excel(number, self._epoch, is_timedelta_format(code)))
            except (OverflowError, ValueError):
                return "#VALUE!"
        if number != int(number):
            return str(number)
        # An id such as 0042 is often the number 42, shown with the format 0000.
        return str(int(number)).zfill(0 if code.strip("0") else len(code))


def _joined(runs: list[str]) -> str:
    return tidy(ESCAPED.sub(lambda match: chr(int(match[1], 16)), "".join(runs)))


def _day(moment: object) -> str:
    """The date of a moment, as text. A time of day or a duration stays as it is."""
    return str(moment.date() if isinstance(moment, datetime) else moment)
