"""Streaming the XML files in a workbook, with limits so that a small file cannot cost much."""

import io
import zipfile
from collections.abc import Iterator
from xml.parsers import expat

from records.errors import RecordsError

MAX_UNPACKED_BYTES = 300_000_000
FREE_WORK = 20_000_000
WORK_PER_BYTE = 500
"""Work is counted in unpacked bytes. A real workbook needs under 100 for each byte of its file."""

MAX_WORK = 1_500_000_000
ELEMENT_WORK = 40
PART_WORK = 10_000
MAX_DEPTH = 64
MAX_GAP_BYTES = 1_000_000
"""The most bytes between two closing tags. A cell holds 32,767 characters at most."""

CHUNK_BYTES = 16_384

Element = tuple[str, str, dict[str, str], str]
"""An element's parent's tag, own tag, attributes and text. Tags have no namespace prefix."""


class Parts:
    """The files in a workbook's zip. Damage raises ValueError, or zipfile's or expat's errors."""

    def __init__(self, content: bytes) -> None:
        self._archive = zipfile.ZipFile(io.BytesIO(content))
        self._work_left = min(FREE_WORK + WORK_PER_BYTE * len(content), MAX_WORK)
        if sum(member.file_size for member in self._archive.infolist()) > MAX_UNPACKED_BYTES:
            raise RecordsError(f"it unpacks to more than {MAX_UNPACKED_BYTES // 10**6} MB")

    def __contains__(self, name: str) -> bool:
        return name in self._archive.NameToInfo

    def spend(self, work: int) -> None:
        """Takes work from the budget, and raises RecordsError when that is used up."""
        self._work_left -= work
        if self._work_left < 0:
            raise RecordsError(
                "it unpacks to far more than a roster of its size would; "
                "copy the list into a new workbook, or save it as CSV UTF-8"
            )

    def elements(self, name: str) -> Iterator[Element]:
        """Yields each element of a file as it ends, so children come first. No tree is built."""
        member = self._archive.getinfo(name)
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError("zipfile unpacks the other methods without a limit")
        self.spend(PART_WORK)
        ended: list[Element] = []
        parser, gap_bytes = _parser(ended), 0
        with self._archive.open(member) as file:
            while chunk := file.read(CHUNK_BYTES):
                parser.Parse(chunk)
                self.spend(len(chunk) + ELEMENT_WORK * len(ended))
                gap_bytes = 0 if ended else gap_bytes + len(chunk)
                if gap_bytes > MAX_GAP_BYTES:
                    raise ValueError("a tag or a text is too long")
                yield from ended
                ended.clear()
        parser.Parse(b"", True)
        yield from ended


def _parser(ended: list[Element]) -> expat.XMLParserType:
    """An XML parser that appends each element to `ended` as it closes."""
    unclosed: list[tuple[str, dict[str, str]]] = [("", {})]
    text: list[str] = []

    def start(name: str, attributes: dict[str, str]) -> None:
        if len(unclosed) > MAX_DEPTH:
            raise ValueError("it is nested too deeply")
        unclosed.append((name.rpartition(":")[2], attributes))
        text.clear()

    def end(_: str) -> None:
        tag, attributes = unclosed.pop()
        ended.append((unclosed[-1][0], tag, attributes, "".join(text)))
        text.clear()

    def refuse_doctype(*_: object) -> None:
        raise ValueError("its entities could expand without a limit")

    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler = text.append
    parser.StartDoctypeDeclHandler = refuse_doctype
    return parser
