"""What the name of a file says: whether it is a photo, and of whom."""

import re
import unicodedata
from pathlib import PurePath

SYSTEM_FILES = re.compile(
    r"\..*|~\$.*|(eh)?thumbs\.db|(desktop|picasa)\.ini|__macosx|@eadir|@__thumb|icon[\r\uf00d]"
    r"|[$#@]recycle(\.bin)?|system volume information|lost\+found|.*zone\.identifier"
    r"|metadata\.json",
    re.IGNORECASE,
)
PHOTO = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".heic", ".heif", ".hif", ".avif"),
    *(".webp", ".tif", ".tiff", ".bmp", ".gif", ".pgm", ".ppm", ".pbm", ".pnm", ".jp2", ".jpf"),
    *(".jpx", ".j2k", ".jxl", ".pdf", ".jpg_large"),
)
PACKAGE = ".pvt"
"""A Live Photo from a Mac: a folder, which the Finder shows as one file."""
RAW = (".dng", ".cr2", ".cr3", ".nef", ".arw", ".raf", ".orf", ".rw2", ".pef", ".srw", ".psd")
"""Camera raw and editor files, from which a photo of the same name may have been exported."""
COMPANION = (
    *(".mov", ".mp4", ".m4v", ".mp", ".3gp", ".lrv", ".thm", ".wav"),
    *(".aae", ".xmp", ".json", ".xml", ".plist", ".yml", ".pp3", ".dop", ".jpg_original"),
)
"""Files that come with a photo: the video of a Live Photo, and sidecars that record edits."""
OTHER = (".txt", ".dat", ".bin", ".tmp", ".img", ".csv", ".xlsx", ".docx", ".zip", ".download")
"""Further endings that count as an extension, and so are no part of an id."""

GENERIC_NAME = re.compile(
    r"((mv)?img(_[eo])?|dsc[fn]?|pxl|win|scan)[-_ ]?\d{3}.*|(front|left|right)\W?\d*"
    r"|(screen ?shot|whatsapp image|photo on|scan(ned)?) .+|(screenshot|photo|signal)[-_]20\d\d.+"
    r"|image|scan|untitled|fullsizerender|20\d{6}_\d{6}",
    re.IGNORECASE,
)
"""Names that cameras, apps and people give to a photo without saying whom it shows."""
COPY_MARK = re.compile(
    r"^copy of |( ?\(\d{1,2}\)|( -)? (copy|kopie|copie|copia|cópia)( \d{1,2})?"
    r"| \((another )?copy\)|[-_](copy|edit|edited)| \d)$",
    re.IGNORECASE,
)
"""What Windows, the Finder, browsers and editors add to the name of a second file."""


def folded(name: str) -> str:
    """The name with case and accent encoding evened out, as macOS and Windows compare names."""
    return unicodedata.normalize("NFC", name).casefold()


def stem(name: str) -> str:
    """The name without its extension, if that is a known one: `j.smith` stays whole."""
    has_one = name.lower().endswith(PHOTO + RAW + COMPANION + OTHER)
    return PurePath(name).stem if has_one else name


def label(name: str, is_folder: bool) -> str:
    """The id that the name of a file or folder spells."""
    if not is_folder:
        name = stem(name)
    elif name.lower().endswith(PACKAGE):
        name = PurePath(name).stem
    return unicodedata.normalize("NFC", name).strip()


def originals(label: str) -> list[str]:
    """The labels that this one may be a copy of, longest first.

    `ana (1) copy` gives `ana (1)` and `ana`, and `ana.jpg` gives `ana`.
    """
    bare = stem(label) if label.lower().endswith(PHOTO + RAW) else COPY_MARK.sub("", label).strip()
    return [bare, *originals(bare)] if bare and bare != label else []
