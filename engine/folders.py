"""Folders of labelled photos: `<id>.jpg`, or `<id>/*.jpg`."""

import re
from collections.abc import Iterator
from pathlib import Path

SYSTEM_FILES = {"thumbs.db", "ehthumbs.db", "desktop.ini", "__macosx", "@eadir", "icon\r"}
NO_ID = re.compile(
    r"(img|dsc[fn]?|pxl|win)[-_ ]?\d{3}.*|(screenshot|whatsapp image) .+|(front|left|right)\W?\d*",
    re.IGNORECASE,
)
"""Names that cameras and people give to one of a person's photos."""


def is_litter(path: Path) -> bool:
    """True for what operating systems leave in folders."""
    return path.name.startswith(".") or path.name.lower() in SYSTEM_FILES


def listing(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not is_litter(path))


def labelled_photos(path: Path) -> Iterator[tuple[Path, str]]:
    """Each photo with its person's id. A folder within a person's is passed on as it is."""
    if not path.is_dir():
        if not is_litter(path):
            yield path, path.stem
        return
    for entry in listing(path):
        if entry.is_dir():
            yield from ((photo, entry.name) for photo in listing(entry))
        else:
            yield entry, entry.stem
