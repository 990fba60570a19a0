"""Small recordings in the forms that recorders export. Each frame's brightness is its number."""

import io
import struct
from fractions import Fraction

import av
import numpy as np

RATE, FRAMES, GOP, LEVELS = 10, 40, 10, 4
NO_B_FRAMES = {"bf": "0", "x265-params": "log-level=none:bframes=0:scenecut=0"}
B_FRAMES = {"bf": "3", "b_strategy": "0", "x265-params": "log-level=none"}


def encoded(form, codec="libx264", options=NO_B_FRAMES, pixels="yuv420p", stamp=int, first=0):
    """The bytes of a file. `stamp` gives each frame's timestamp, and `first` is the first kept."""
    texture = np.random.default_rng(0).integers(0, 30, (64, 96, 3), np.uint8)
    with av.open(file := io.BytesIO(), "w", format=form) as container:
        stream = container.add_stream(codec, RATE, {"g": str(GOP), "sc_threshold": "0", **options})
        stream.width, stream.height, stream.pix_fmt = 96, 64, pixels
        packets = []
        for number in range(FRAMES):
            av_frame = av.VideoFrame.from_ndarray(texture + LEVELS * number, "bgr24")
            av_frame.pts, av_frame.time_base = stamp(number), Fraction(1, RATE)
            packets += stream.encode(av_frame)
        container.mux([*packets, *stream.encode()][first:])
    return file.getvalue()


def dahua():
    """A `.dav`: a header, then each frame between its own header and trailer."""
    parts = [b"DAHUA".ljust(1024, b"\0")]
    with av.open(io.BytesIO(encoded("h264"))) as raw:
        for number, packet in enumerate(each for each in raw.demux() if each.size):
            date = 26 << 26 | 3 << 22 | 2 << 17 | 8 << 12 | number // RATE
            ms = (64_000 + 1000 * number // RATE) % 2**16
            extra = bytes([0x80, 0, 12, 8, 0x81, 0, 8, RATE]) if packet.is_keyframe else b""
            kind, size = 0xFD if packet.is_keyframe else 0xFC, 32 + len(extra) + packet.size
            head = struct.pack("<4sB3xIIIHBx", b"DHAV", kind, number, size, date, ms, len(extra))
            parts += [head, extra, bytes(packet), struct.pack("<4sI", b"dhav", size)]
    return b"".join(parts)


def hikvision(codec):
    return b"IMKH\1\1\0\0\2\0\0\1".ljust(40, b"\0") + encoded("vob", codec)
