"""Dates packets and frames in seconds from the start, whatever their timestamps do."""

from dataclasses import dataclass
from fractions import Fraction
from typing import TypeAlias

import av

DEFAULT_FPS = 25
MAX_FPS = 240
"""Some encoders put their clock's rate, such as 90,000, where the frame rate belongs."""
UNTIMED_FORMATS = ("mpjpeg", "mjpeg", "jpeg_pipe", "image2", "h264", "hevc")
"""FFmpeg makes up timestamps for these."""
DECODING_TIME_FORMATS = ("avi", "asf", "dhav")
"""These do not store when a frame is shown, which with B-frames is not when it is decoded."""

Packet: TypeAlias = "av.Packet[av.VideoStream]"


@dataclass(frozen=True)
class Place:
    """Where a packet belongs. The decoder hands it on to the packet's frame."""

    position_s: float
    is_exact: bool
    """Otherwise this is its place in the order of decoding."""


class Timeline:
    """The clock of one stream. A gap in the timestamps stays, as recorders leave out quiet times.

    Where timestamps go back or are missing, it goes on at the stream's frame rate.
    """

    def __init__(self, stream: av.VideoStream, fps: float | None = None) -> None:
        """`fps` takes the place of all that the stream says about time."""
        self._stream = stream
        format_name = stream.container.format.name
        self.has_timestamps = format_name not in UNTIMED_FORMATS
        self._reads_stamps = self.has_timestamps and not fps
        self._reads_pts = self._reads_stamps and format_name not in DECODING_TIME_FORMATS
        own = stream.average_rate if self.has_timestamps else None
        rates = (rate for rate in (own, stream.codec_context.framerate) if rate)
        stated = fps or next((float(rate) for rate in rates if rate <= MAX_FPS), None)
        self.is_guessed = not self.has_timestamps and not stated
        self._step_s = 1 / (stated or DEFAULT_FPS)
        self._tick_s = float(stream.time_base or Fraction(0))
        self._packet_s: float | None = None
        self._frame_s = -self._step_s
        self._dts_shift_s: float | None = None
        self._pts_shift_s: float | None = None
        stream.codec_context.copy_opaque = True

    def date_packet(self, packet: Packet) -> float:
        """The packet's position, which always rises. Call it for every packet, in order."""
        dts_s = self._seconds(packet.dts) if self._reads_stamps else None
        pts_s = self._seconds(packet.pts) if self._reads_pts else None
        last_s = self._packet_s
        position_s = self._first_s(packet) if last_s is None else last_s + self._step_s
        if dts_s is not None:
            if self._dts_shift_s is None or last_s is None:
                self._dts_shift_s = position_s - dts_s
            elif dts_s + self._dts_shift_s > last_s:
                position_s = dts_s + self._dts_shift_s
            else:
                self._shift(position_s - dts_s - self._dts_shift_s)
        if pts_s is not None and self._pts_shift_s is None:
            self._pts_shift_s = position_s - pts_s
        if pts_s is None or self._pts_shift_s is None:
            packet.opaque = Place(position_s, is_exact=False)
        else:
            packet.opaque = Place(pts_s + self._pts_shift_s, is_exact=True)
        self._packet_s = position_s
        return position_s

    def date_frame(self, av_frame: av.VideoFrame) -> None:
        """Settles the place of a frame that has just come out of the decoder."""
        place, next_s = av_frame.opaque, self._frame_s + self._step_s
        held_back = self._stream.codec_context.reorder_depth
        if not isinstance(place, Place):
            self._frame_s = next_s
        elif place.is_exact or av_frame.key_frame or not held_back:
            self._frame_s = place.position_s
        else:
            self._frame_s = max(next_s, place.position_s - held_back * self._step_s)
        av_frame.opaque = self._frame_s

    def _first_s(self, packet: Packet) -> float:
        """A clip that was cut between keyframes begins with packets that are never shown."""
        if not packet.is_discard or packet.pts is None:
            return 0
        return (packet.pts - (self._stream.start_time or 0)) * self._tick_s

    def _shift(self, by_s: float) -> None:
        if self._dts_shift_s is not None:
            self._dts_shift_s += by_s
        if self._pts_shift_s is not None:
            self._pts_shift_s += by_s

    def _seconds(self, stamp: int | None) -> float | None:
        return None if stamp is None else stamp * self._tick_s
