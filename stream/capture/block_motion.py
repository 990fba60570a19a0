"""Reads from single H.264 packets whether something moves, without the packets before them.

A packet says how far each 16-pixel block has moved since the last frame, and what had to be painted
anew. Decoded by itself, it gives those motion vectors, and the paint on a grey ground. The camera's
encoder has thus done the search for motion, at any bit rate and any distance from a keyframe.

Noise also gives vectors, leaves creep, and a clock in the picture gives paint. So only a *strong*
sign always counts: walking speed, or paint, in two packets. A *weak* sign, which is creeping or
paint in one packet, counts once at each place in five minutes, or until a face has been seen.
"""

import random
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

import av
import cv2
import numpy as np
from numpy.typing import NDArray

from engine.arrays import Floats
from stream.cameras import Polygon
from stream.capture.frame import Frame
from stream.capture.source import MAX_PIXELS, Packet
from stream.capture.zone import zone_cells

BLOCK_PX = 16
HEAD_BLOCKS = (3, 3)
"""Vectors are averaged over about the smallest head. Those of noise then cancel out."""

CREEP_PX = 0.5
WALK_PX = 2
FRAMES_PER_LOOK = 5
"""Two speeds, in pixels a frame. A block that is slower counts only in part. With more frames than
this to a look, each moves less, and the speeds shrink with them."""

CREEP_LOOKS = 3
"""Creeping counts when this many looks in a row show it."""

MIN_SHARE = 0.6
CLEAR_SHARE = 0.8
"""A head moves when the first share of its blocks go one way in two packets. The second share, in
one packet, is reason to read more."""

MIN_EDGE = 16
"""A block is painted when its pixels differ from their neighbours by this much on average."""

MIN_PAINTED_BLOCKS = 3
MAX_CLOCK_SHARE = 0.01
"""No more of the picture than this is painted when a clock ticks."""

NEIGHBOURS = np.ones((7, 7), np.uint8)
MUTED_LOOKS = 1500
"""After a weak sign, its neighbours give none for this many looks."""

CHEAP_BYTES = 8000
LIKE_SIZE = 1.5
REPEAT_SHARE = 1 / 16
"""A packet this much smaller than its neighbour may only repeat a frame, as slow sensors do."""

DECODER_OPTIONS = {
    "flags": "+low_delay+output_corrupt",
    "flags2": "+export_mvs+showall",
    "skip_loop_filter": "all",
    "ec": "0",
    "max_pixels": str(MAX_PIXELS),
}


Blocks = NDArray[np.bool_]


@dataclass(frozen=True)
class Changes:
    """What one packet does to each block of the zone."""

    creep_xy: Floats
    walk_xy: Floats
    """(rows, columns, 2): the mean direction around each block, of length 1 at the full speed."""
    painted: Blocks

    @property
    def is_painted(self) -> bool:
        return int(np.count_nonzero(self.painted)) >= MIN_PAINTED_BLOCKS

    def is_strong_with(self, other: "Changes") -> bool:
        is_painted = self.is_painted and other.is_painted
        return is_painted or bool(_alike(self.walk_xy, other.walk_xy).any())


class BlockMotion:
    """Looks at one packet of each few, with a decoder of its own."""

    def __init__(self, stream: av.VideoStream) -> None:
        self._decoder = av.CodecContext.create("h264", "r")
        self._decoder.extradata = stream.codec_context.extradata
        self._decoder.thread_count = 1
        self._decoder.options = DECODER_OPTIONS.copy()
        self._random = random.Random(0)
        self._looks: list[Changes] = []
        self._look_number = 0
        self._muted_until: NDArray[np.int64] | int = 0
        """For each block, the look from which its weak signs count again."""

    def note_face(self) -> None:
        self._muted_until = 0

    def note_keyframe(self, packet: Packet) -> None:
        """Reads only its parameter sets, which some cameras send nowhere else."""
        self._decoder.skip_frame = "ALL"
        with suppress(av.FFmpegError):
            self._decoder.decode(packet)
        self._decoder.skip_frame = "DEFAULT"

    def moves(self, packets: Sequence[Packet], zone: Polygon | None) -> bool | None:
        """Whether something in the zone moves in these packets. None if they cannot be read."""
        self._look_number += 1
        readable = self._read_each(self._most_telling_first(packets), zone)
        now = next(readable, None)
        if now is None:
            return None
        if self._looks and self._looks[-1].painted.shape != now.painted.shape:
            self._looks, self._muted_until = [], 0
        earlier, self._looks = self._looks, [*self._looks, now][1 - CREEP_LOOKS :]
        if any(map(now.is_strong_with, earlier)):
            return True
        # A fast walker may be elsewhere by the next look, so ask the packets close by.
        if now.is_painted or _alike(now.walk_xy, now.walk_xy, CLEAR_SHARE).any():
            others = list(islice(readable, 2))
            if not others or any(map(now.is_strong_with, others)):
                return True
        return self._is_new_weak_sign(now, earlier)

    def _is_new_weak_sign(self, now: Changes, earlier: list[Changes]) -> bool:
        if now.painted.mean() > MAX_CLOCK_SHARE:
            return True
        weak = now.painted & now.is_painted
        if len(earlier) == CREEP_LOOKS - 1:
            weak |= np.all([_alike(now.creep_xy, each.creep_xy) for each in earlier], axis=0)
        if not (weak & (self._look_number >= self._muted_until)).any():
            return False
        around = cv2.dilate(weak.astype(np.uint8), NEIGHBOURS)
        self._muted_until = np.where(around, self._look_number + MUTED_LOOKS, self._muted_until)
        return True

    def _most_telling_first(self, packets: Sequence[Packet]) -> list[Packet]:
        """The largest packet has the most to tell. Where it is costly, a smaller one tells enough,
        unless that may only repeat a frame.

        Among packets of like size the order is random, or a camera that repeats each frame might
        be looked at only on its repeats.
        """
        sizes = {
            each: _content_bytes(each) * self._random.uniform(1, LIKE_SIZE) for each in packets
        }
        by_size = sorted(packets, key=lambda packet: -sizes[packet])
        telling = [each for each in by_size if sizes[each] >= REPEAT_SHARE * sizes[by_size[0]]]
        first = next((each for each in telling if each.size <= CHEAP_BYTES), telling[-1])
        return sorted(by_size, key=lambda packet: packet is not first)

    def _read_each(self, packets: Sequence[Packet], zone: Polygon | None) -> Iterator[Changes]:
        """Ends at the first packet that cannot be read."""
        gain = max(len(packets) / FRAMES_PER_LOOK, 1)
        for packet in packets:
            other = packets[0] if packet is packets[-1] else packets[-1]
            # Where the frame counter wraps to 0, FFmpeg needs some frame to have come before.
            changes = self._read([packet], zone, gain) or self._read([other, packet], zone, gain)
            if changes is None:
                return
            yield changes

    def _read(self, packets: Sequence[Packet], zone: Polygon | None, gain: float) -> Changes | None:
        self._decoder.flush_buffers()
        try:
            av_frames = [self._decoder.decode(packet) for packet in packets][-1]
        except av.FFmpegError:
            return None
        vectors: Any = av_frames and av_frames[-1].side_data.get("MOTION_VECTORS")
        return _changes(av_frames[-1], vectors.to_ndarray(), zone, gain) if vectors else None


def _content_bytes(packet: Packet) -> int:
    """Its size without the filler that pads it to a constant bit rate."""
    return len(bytes(packet).removesuffix(b"\x80").rstrip(b"\xff\x00"))


def _changes(
    av_frame: av.VideoFrame, vectors: NDArray[Any], zone: Polygon | None, gain: float
) -> Changes:
    size_wh = av_frame.width, av_frame.height
    columns, rows = (-(-side // BLOCK_PX) for side in size_wh)
    in_zone = zone_cells(zone, (columns, rows)) > 0

    moved = vectors[np.flatnonzero(vectors["motion_x"] | vectors["motion_y"])]
    row = np.minimum(moved["dst_y"] // BLOCK_PX, rows - 1)
    column = np.minimum(moved["dst_x"] // BLOCK_PX, columns - 1)
    steps = np.column_stack([moved["motion_x"], moved["motion_y"]]) * in_zone[row, column, None]
    shifts_xy = gain * steps / moved["motion_scale"][:, None]
    speeds_px = np.hypot(*shifts_xy.T)[:, None]

    def flow_xy(full_speed_px: float) -> Floats:
        grid = np.zeros((rows, columns, 2), np.float32)
        grid[row, column] = shifts_xy / np.maximum(speeds_px, full_speed_px)
        # A mirrored border would count the noise beside it twice.
        return np.asarray(cv2.blur(grid, HEAD_BLOCKS, borderType=cv2.BORDER_CONSTANT))

    grey = Frame(av_frame, 0, 0).crop_grey((0, 0, *size_wh), (2 * columns, 2 * rows))
    edges = cv2.absdiff(grey, np.roll(grey, 1, axis=1))
    painted = cv2.resize(edges, (columns, rows), interpolation=cv2.INTER_AREA) >= MIN_EDGE
    return Changes(flow_xy(CREEP_PX), flow_xy(WALK_PX), painted & in_zone)


def _alike(first_xy: Floats, second_xy: Floats, share: float = MIN_SHARE) -> Blocks:
    """The blocks at which both flows move a head the same way."""
    products = first_xy * second_xy
    return np.asarray(products[..., 0] + products[..., 1] >= share**2)
