"""Repairing JPEG and PNG files whose faults lie outside the pixels.

Viewers accept such files and Pillow does not. Its own switch for them, `LOAD_TRUNCATED_IMAGES`,
would also let in half a picture.
"""

import re
from itertools import product

from engine.errors import PhotoError

JPEG_START = b"\xff\xd8\xff"
JPEG_END = b"\xff\xd9"
SEGMENT = re.compile(rb"\xff([\xc0-\xcf\xda-\xfe])(..)", re.DOTALL)
"""A marker and the length of what follows it."""
PROGRESSIVE, SCAN = 0xC2, 0xDA
METADATA_MARKERS = {*range(0xE2, 0xEE), 0xEF, 0xFE}
"""Profiles, previews and comments: all metadata but JFIF, EXIF and Adobe's colour transform."""
READ_AHEAD_BYTES = 8
COEFFICIENTS = 64
FILLER = bytes(range(255)) * 16
"""Arbitrary bits, with no marker among them."""
CUT_OFF = "it is damaged: the file is cut off; copy or download it again"

PNG_START = b"\x89PNG\r\n\x1a\n"
PIXEL_CHUNKS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND")

MAX_PARTS = 100_000
"""Bounds the walk through a file of empty segments. What lies beyond is left as it is."""


def repaired(content: bytes) -> list[bytes]:
    """The file repaired, as one version or two.

    Two versions differ only in what is appended. If they decode to different pixels, the decoder
    read that far, so the file was cut off.
    """
    if content.startswith(JPEG_START):
        return _jpeg(content)
    return [_png(content) if content.startswith(PNG_START) else content]


def _jpeg(content: bytes) -> list[bytes]:
    """Strips the metadata, and adds an ending so that a file with no end marker still decodes."""
    kept, offset, components = [content[:2]], 2, b""
    for _ in range(MAX_PARTS):
        segment = SEGMENT.search(content, offset)
        if segment is None or (marker := segment[1][0]) == SCAN:
            break
        offset = segment.start(2) + int.from_bytes(segment[2])
        if marker not in METADATA_MARKERS:
            kept.append(content[segment.start() : offset])
        if marker == PROGRESSIVE:
            components = content[segment.end() + 6 : offset : 3]
    scans = content[offset:]
    # Zeros feed the decoder's read-ahead, and still leave a file that was cut off too short.
    endings = _progressive_endings(scans, components) if components else [bytes(READ_AHEAD_BYTES)]
    return [b"".join([*kept, scans, ending]) for ending in endings]


def _progressive_endings(scans: bytes, components: bytes) -> list[bytes]:
    """The endings to try on a progressive JPEG. Raises PhotoError if a pass is missing.

    Each pass covers the whole picture, so a decoder accepts any part of the file that is followed
    by an end marker. If the file lacks that marker, its last pass must at least have begun. If that
    pass is also whole, the decoder ignores filler after it, and both endings give the same pixels.
    """
    unfinished = set(product(components, range(COEFFICIENTS)))
    offset = 0
    for _ in range(MAX_PARTS):
        segment = SEGMENT.search(scans, offset)
        if scans.find(JPEG_END, offset, segment.start() if segment else None) >= 0:
            return [b""]
        if segment is None:
            break
        offset = segment.start(2) + int.from_bytes(segment[2])
        header = scans[segment.end() : offset]
        if segment[1][0] == SCAN and offset < len(scans):
            first, last, bits = header[-3:]
            if bits & 0x0F == 0:
                # The pass brings the lowest bit of these coefficients.
                band = range(first, min(last + 1, COEFFICIENTS))
                unfinished -= set(product(set(header[1:-3:2]) & set(components), band))
    if unfinished:
        raise PhotoError(CUT_OFF)
    return [JPEG_END, FILLER + JPEG_END]


def _png(content: bytes) -> bytes:
    """Strips the metadata, which may be huge or have a wrong checksum."""
    kept, offset = [PNG_START], len(PNG_START)
    for _ in range(MAX_PARTS):
        kind = content[offset + 4 : offset + 8]
        if not kind.isalpha():
            break
        start, offset = offset, offset + 12 + int.from_bytes(content[offset : offset + 4])
        if kind in PIXEL_CHUNKS:
            kept.append(content[start:offset])
    return b"".join([*kept, content[offset:]])
