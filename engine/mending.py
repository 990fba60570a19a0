"""Faults of JPEG and PNG files that viewers overlook and Pillow does not. None is in the pixels.

Pillow's own switch for them, `LOAD_TRUNCATED_IMAGES`, would also let in half a picture.
"""

import re

JPEG_START = b"\xff\xd8\xff"
JPEG_END = b"\xff\xd9"
SEGMENT = re.compile(rb"\xff([\xc0-\xcf\xda-\xfe])(..)", re.DOTALL)
"""A marker and the length of what follows it."""
PROGRESSIVE, SCAN = 0xC2, 0xDA
NOTES = {*range(0xE2, 0xEE), 0xEF, 0xFE}
"""Profiles, previews and comments: all metadata but JFIF, EXIF and Adobe's colour transform."""
READ_AHEAD_BYTES = 8

PNG_START = b"\x89PNG\r\n\x1a\n"
PIXEL_CHUNKS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND")

MAX_PARTS = 100_000
"""Bounds the walk through a file of empty segments. What lies beyond is left as it is."""


def mended(content: bytes) -> bytes:
    if content.startswith(JPEG_START):
        return _jpeg(content)
    return _png(content) if content.startswith(PNG_START) else content


def _jpeg(content: bytes) -> bytes:
    """Without its notes, and readable to the last row even if its end marker is missing."""
    kept, place = [content[:2]], 2
    # Zeros feed the decoder's read-ahead, and still leave a file that was cut off too short.
    ending = bytes(READ_AHEAD_BYTES)
    for _ in range(MAX_PARTS):
        segment = SEGMENT.search(content, place)
        if segment is None or (marker := segment[1][0]) == SCAN:
            break
        place = segment.start(2) + int.from_bytes(segment[2])
        if marker not in NOTES:
            kept.append(content[segment.start() : place])
        if marker == PROGRESSIVE:
            # Each pass covers the whole picture, and only the marker says that it was the last.
            ending = JPEG_END
    return b"".join([*kept, content[place:], ending])


def _png(content: bytes) -> bytes:
    """Without its metadata, which may be huge or have a wrong checksum."""
    kept, place = [PNG_START], len(PNG_START)
    for _ in range(MAX_PARTS):
        kind = content[place + 4 : place + 8]
        if not kind.isalpha():
            break
        start, place = place, place + 12 + int.from_bytes(content[place : place + 4])
        if kind in PIXEL_CHUNKS:
            kept.append(content[start:place])
    return b"".join([*kept, content[place:]])
