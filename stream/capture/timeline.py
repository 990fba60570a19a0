"""Dates packets and frames in seconds from the start, whatever their timestamps do."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import TypeAlias

import av

DEFAULT_FPS = 25
MAX_FPS = 240
"""Some encoders put their clock's rate, such as 90,000, where the frame rate belongs."""
JITTER_S = 1
"""A timestamp that goes back by less is uneven. By more, its clock has been set anew."""
TICK_S = 0.001
UNTIMED_FORMATS = ("mpjpeg", "mjpeg", "jpeg_pipe", "image2", "h264", "hevc")
"""FFmpeg makes up timestamps for these."""
DECODING_TIME_FORMATS = ("avi", "asf", "dhav")
"""These do not store when a frame is shown, which with B-frames is not when it is decoded."""

Packet: TypeAlias = "av.Packet[av.VideoStream]"


@dataclass(frozen=True)
class Place:
    """Where a packet belongs. The decoder hands it on to the packet's frame."""

    decoded_s: float
    shown_s: float | None


class Timeline:
    """The clock of one stream. A gap in the timestamps stays, as recorders leave out quiet times.

    Where timestamps go back or are missing, it goes on at the stream's frame rate. A live stream
    that has none at all is dated by arrival.
    """

    def __init__(self, stream: av.VideoStream, fps: float | None, *, is_live: bool) -> None:
        """`fps` takes the place of all that the stream says about time."""
        format_name = stream.container.format.name
        self._decoder, self._is_live = stream.codec_context, is_live
        self.has_timestamps = format_name not in UNTIMED_FORMATS
        self._reads_dts = self.has_timestamps and not fps
        self._reads_pts = self._reads_dts and format_name not in DECODING_TIME_FORMATS
        rates = stream.average_rate if self.has_timestamps else None, self._decoder.framerate
        self.fps = fps or next((float(rate) for rate in rates if rate and rate <= MAX_FPS), None)
        """None if neither the caller nor the stream has stated one."""
        self._step_s = 1 / (self.fps or DEFAULT_FPS)
        self._unit_s = float(stream.time_base or 0)
        self._first_shown = stream.start_time or 0
        self._packet_s: float | None = None
        self._frame_s = -self._step_s
        self._last_dts: int | None = None
        self._dts_shift_s: float | None = None
        self._pts_shift_s: float | None = None
        self._decoder.copy_opaque = True

    def dated(self, packets: Iterator[Packet]) -> Iterator[tuple[float, Packet]]:
        """Gives each packet its position, which always rises."""
        if self._is_live:  # a look ahead would delay each frame
            yield from ((self._date(packet, None), packet) for packet in packets)
            return
        for packet, following in pairwise(chain(packets, [None])):
            assert packet is not None
            yield self._date(packet, None if following is None else following.dts), packet

    def date_frame(self, av_frame: av.VideoFrame) -> None:
        """Puts its position on a frame that has just come out of the decoder."""
        place, next_s = av_frame.opaque, self._frame_s + self._step_s
        held_back_s = self._decoder.reorder_depth * self._step_s
        latest_s = (self._packet_s or 0) + held_back_s + JITTER_S
        if not isinstance(place, Place):
            self._frame_s = next_s
        elif place.shown_s is not None and place.shown_s <= latest_s:
            self._frame_s = place.shown_s
        elif not held_back_s:
            self._frame_s = place.decoded_s
        else:
            # Frames come out in the order of showing. The bound is for those after a skip.
            self._frame_s = max(
                next_s, place.decoded_s - (0 if av_frame.key_frame else held_back_s)
            )
        av_frame.opaque = self._frame_s

    def _date(self, packet: Packet, next_dts: int | None) -> float:
        dts, pts = self._stamps(packet, next_dts)
        if self._is_live and not self.has_timestamps:
            position_s = self._advance(packet, time.monotonic())
        else:
            position_s = self._advance(packet, None if dts is None else dts * self._unit_s)
        shown_s = None
        if pts is not None:
            if self._pts_shift_s is None:
                self._pts_shift_s = position_s - pts * self._unit_s
            shown_s = pts * self._unit_s + self._pts_shift_s
        self._packet_s, packet.opaque = position_s, Place(position_s, shown_s)
        return position_s

    def _stamps(self, packet: Packet, next_dts: int | None) -> tuple[int | None, int | None]:
        """The packet's timestamps for decoding and for showing, as far as they can be believed."""
        dts = packet.dts if self._reads_dts else None
        pts = packet.pts if self._reads_pts else None
        if dts is None:
            return None, pts
        last = self._last_dts
        # One damaged timestamp would move all that follows, by as much as hours.
        is_stray = (
            last is not None
            and next_dts is not None
            and last < next_dts
            and not last <= dts <= next_dts
        )
        if is_stray or dts == last:
            return None, None
        self._last_dts = dts
        return dts, pts if pts is not None and pts >= dts else None

    def _advance(self, packet: Packet, stamp_s: float | None) -> float:
        last_s = self._packet_s
        expected_s = self._first_s(packet) if last_s is None else last_s + self._length_s(packet)
        if stamp_s is None:
            return expected_s
        if self._dts_shift_s is None or last_s is None:
            self._dts_shift_s = expected_s - stamp_s
            return expected_s
        stated_s = stamp_s + self._dts_shift_s
        if stated_s > last_s - JITTER_S:
            return stated_s if stated_s > last_s else last_s + TICK_S
        self._dts_shift_s += expected_s - stated_s
        if self._pts_shift_s is not None:
            self._pts_shift_s += expected_s - stated_s
        return expected_s

    def _first_s(self, packet: Packet) -> float:
        """A clip that was cut between keyframes begins with packets that are never shown."""
        if not packet.is_discard or packet.pts is None:
            return 0
        return (packet.pts - self._first_shown) * self._unit_s

    def _length_s(self, packet: Packet) -> float:
        """Raw interlaced H.264 may have a packet for each field, which lasts half a frame."""
        frame_s = 1 / float(self._decoder.framerate or DEFAULT_FPS)
        is_field = math.isclose((packet.duration or 0) * self._unit_s, frame_s / 2, rel_tol=0.01)
        return self._step_s / 2 if is_field and not self.has_timestamps else self._step_s
