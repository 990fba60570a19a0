"""The cheap signs that nothing moves in a picture. Where none is sure, it has to be decoded."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from statistics import mode
from typing import Literal

import av

from stream.cameras import Camera, Polygon
from stream.capture.block_motion import BlockMotion
from stream.capture.source import Packet, Source

MAX_EMPTY_BYTES = 200
"""A packet that changes nothing is no larger, unless it is padded to a constant bit rate."""

SPARE_BYTES = 8
"""Such packets differ by this much in their headers. It is too little to move a face."""

LOOKBACK_S = 1
SUBSTREAM_LOOKBACK_S = 5
"""The analysis resumes this far before a sign, which may need two looks. A substream may also lag,
as when a recorder makes it from the main stream, and it takes a while to see that it has frozen."""

RECENT_ANSWERS = 15

QuietBy = Literal["packet sizes", "motion vectors", "substream", "decoding"]

Witness = Callable[[float], bool | None]
"""Whether the camera's substream shows motion at that time, or None if it cannot tell."""


class QuietSigns:
    """Asks the sizes of the packets, their motion vectors, and only then the substream."""

    def __init__(self, source: Source, camera: Camera, substream: Witness | None) -> None:
        self._source = source
        self._zone = camera.zone
        self._substream = substream
        self._blocks = BlockMotion(source.stream) if source.codec == "h264" else None
        self._empty_bytes = math.inf
        self._answered_by: deque[QuietBy] = deque(maxlen=RECENT_ANSWERS)
        self.quiet_by: QuietBy | None = None
        """The sign that gave most of the recent answers."""
        self.lookback_s = LOOKBACK_S
        """How late an answer may come."""

    def note(self, packet: Packet) -> None:
        """Call it for every packet."""
        if not packet.is_keyframe:
            self._empty_bytes = min(self._empty_bytes, packet.size)
        elif self._blocks:
            self._blocks.note_keyframe(packet)

    def note_face(self) -> None:
        if self._blocks:
            self._blocks.note_face()

    def is_quiet(self, packets: Sequence[Packet], time_s: float, last: av.VideoFrame) -> bool:
        """Whether surely nothing moves in these packets. `last` is an earlier frame."""
        sign, moves = self._ask([p for p in packets if not p.is_keyframe], time_s, last)
        self._answered_by.append(sign)
        self.quiet_by = mode(self._answered_by)
        return not moves

    def _ask(
        self, packets: Sequence[Packet], time_s: float, last: av.VideoFrame
    ) -> tuple[QuietBy, bool]:
        # Larger packets tell nothing: noise sways their size by more than a distant person does.
        limit = min(self._empty_bytes + SPARE_BYTES, MAX_EMPTY_BYTES)
        if packets and all(packet.size <= limit for packet in packets):
            return "packet sizes", False
        if packets and self._blocks:
            moves = self._blocks.moves(packets, self._zone_as_sent(last))
            if moves is not None:
                return "motion vectors", moves
        if self._substream and (moves := self._substream(time_s)) is not None:
            self.lookback_s = SUBSTREAM_LOOKBACK_S
            return "substream", moves
        return "decoding", True

    def _zone_as_sent(self, av_frame: av.VideoFrame) -> Polygon | None:
        """The zone is drawn on the upright picture, and the packets are not turned."""
        if self._zone is None:
            return None
        frame = self._source.to_frame(av_frame, 0, 0)
        width, height = frame.size_wh
        upright = [(round(x * width), round(y * height)) for x, y in self._zone]
        corners = [frame.source_box((x, y, x, y)) for x, y in upright]
        return tuple((x / av_frame.width, y / av_frame.height) for x, y, _, _ in corners)
