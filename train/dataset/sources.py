"""Where labelled photos come from: a folder for each person, or a table of paths and ids."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from engine.arrays import Pixels
from engine.errors import EngineError
from engine.faces.detection import Detector
from engine.photos.folders import labelled_photos, locator
from engine.photos.reading import central_view, read_photo

MAX_TABLE_BYTES = 500_000_000
PATH_HEADINGS = {"path", "file", "filename", "photo", "image"}
ID_HEADINGS = {"id", "personid", "person", "label", "identity"}
PHOTO_PATH = re.compile(r".+\.[A-Za-z]{3,4}")
TITLE_ROWS = 20


@dataclass(frozen=True)
class Source:
    """A labelled photo, which is read only when its face is needed."""

    label: str
    """Names the photo in messages."""
    person_id: str
    aligned_bgr: Callable[[], Pixels]
    """Reads the photo and aligns its face, or raises PhotoError."""


def sources_in(data: Path, detector: Detector) -> list[Source]:
    """The photos of a labelled folder, or of a CSV table."""
    photos = labelled_photos(data) if data.is_dir() else read_table(data)
    return [Source(str(path), who, partial(_aligned, detector, path)) for path, who in photos]


def read_table(table: Path) -> list[tuple[Path, str]]:
    """The (path, id) rows of a CSV file.

    Paths are relative to the table's folder. Without headings, the columns are path and id.
    """
    if table.stat().st_size > MAX_TABLE_BYTES:
        raise EngineError(f"{table} is larger than {MAX_TABLE_BYTES // 10**6} MB.")
    try:
        text = table.read_text(encoding="utf-8-sig")
        layouts = [_layout(text, separator) for separator in ",;\t|"]
        # Prefer a separator that gives a row of headings to one that only gives a photo's path.
        layout = max(filter(None, layouts), key=lambda each: each.has_headings, default=None)
        if layout is None:
            raise EngineError(f"{table} needs two columns, headed `path` and `id`.")
        return layout.photos(text, table)
    except UnicodeDecodeError:
        raise EngineError(f"{table} is not UTF-8 text. Save it as CSV UTF-8.") from None
    except csv.Error as error:
        raise EngineError(f"{table} is not a CSV file: {error}.") from None


@dataclass(frozen=True)
class _Layout:
    """How a table is separated, and where its paths and ids are."""

    separator: str
    first_row: int
    path_column: int
    id_column: int
    width: int
    has_headings: bool

    def photos(self, text: str, table: Path) -> list[tuple[Path, str]]:
        found: dict[Path, str] = {}
        locate = locator(table.parent)
        for number, row in enumerate(_rows(text, self.separator), 1):
            if number <= self.first_row or not any(row):
                continue
            if any(row[self.width :]) or not "".join(row).isprintable():
                raise EngineError(
                    f"{table}, row {number}: it has too many cells, or control codes."
                )
            cells = dict(enumerate(row))
            name, person_id = cells.get(self.path_column), cells.get(self.id_column)
            if not name or not person_id:
                raise EngineError(f"{table}, row {number}: it needs both a path and an id.")
            path = locate(name)
            if not path.is_file():
                raise EngineError(f"{table}, row {number}: there is no file {path}.")
            if found.setdefault(path, person_id) != person_id:
                raise EngineError(f"{table}, row {number}: {name} is listed for two people.")
        return list(found.items())


def _rows(text: str, separator: str) -> Iterator[list[str]]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    return ([cell.strip() for cell in row] for row in reader)


def _layout(text: str, separator: str) -> _Layout | None:
    """The table's layout with this separator, or None if its first rows do not fit one."""
    for number, row in zip(range(TITLE_ROWS), _rows(text, separator), strict=False):
        words = [re.sub(r"[\W_]", "", cell.lower()) for cell in row]
        paths = [column for column, word in enumerate(words) if word in PATH_HEADINGS]
        ids = [column for column, word in enumerate(words) if word in ID_HEADINGS]
        if paths and ids and len(paths + ids) > 2:
            both = " and ".join(row[n] for n in max(paths, ids, key=len))
            raise EngineError(f"The table has columns {both}. Rename the one to ignore.")
        if paths and ids:
            return _Layout(separator, number + 1, paths[0], ids[0], len(row), has_headings=True)
        if len(row) == 2 and row[1] and PHOTO_PATH.fullmatch(row[0]):
            return _Layout(separator, number, 0, 1, 2, has_headings=False)
    return None


def _aligned(detector: Detector, path: Path) -> Pixels:
    return central_view(detector, read_photo(path)).aligned_bgr
