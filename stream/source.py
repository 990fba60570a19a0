"""Opening and decoding video with PyAV. Its errors, which hold the password, end here."""

import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from types import TracebackType
from typing import Any, Self

import av

from stream.cameras import Camera
from stream.picture import Picture

MAX_PIXELS = 8192 * 4320
DEFAULT_FRAME_S = 1 / 25


class SourceError(Exception):
    """The video cannot be read. The message is safe to show."""


class LoginRefusedError(SourceError):
    pass


@dataclass(frozen=True)
class Timeouts:
    open_s: float = 10
    read_s: float = 4
    """FFmpeg gives up on a silent camera after twice this."""
    frame_s: float = 30
    """For packets that yield no frame. Smart codecs leave ten seconds between keyframes."""


class Source:
    """Use it from one thread only: closing a container from another one crashes FFmpeg."""

    def __init__(self, camera: Camera, timeouts: Timeouts | None = None) -> None:
        self._camera = camera
        self._timeouts = timeouts or Timeouts()
        self.damaged_packets = 0
        failure = None
        try:
            self._container = av.open(**self._open_arguments(), metadata_errors="replace")
        except av.FFmpegError as error:
            failure = _translated(error, camera)
        # Raised out here so that no traceback can chain the original.
        if failure:
            raise failure
        if not self._container.streams.video:
            self._container.close()
            raise SourceError("there is no video in it")
        self._stream = self._container.streams.video[0]
        if self._stream.codec_context is None:
            self._container.close()
            raise SourceError("its codec is not supported; choose H.264, H.265 or MJPEG")
        # Threads would add delay, and cameras already keep the cores busy side by side.
        self._stream.codec_context.thread_count = 1
        self._stream.codec_context.options = {"max_pixels": str(MAX_PIXELS)}

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self._container.close()

    @property
    def duration_s(self) -> float | None:
        return self._container.duration / av.time_base if self._container.duration else None

    @property
    def created(self) -> datetime | None:
        try:
            return datetime.fromisoformat(self._container.metadata["creation_time"])
        except (KeyError, ValueError):
            return None

    def frames(self) -> Iterator[av.VideoFrame]:
        """Until the end, which is also how a killed server shows."""
        failure = None
        last_frame_s = time.monotonic()
        try:
            for packet in self._container.demux(self._stream):
                for frame in self._decode(packet):
                    yield frame
                    last_frame_s = time.monotonic()
                if time.monotonic() - last_frame_s > self._timeouts.frame_s:
                    raise SourceError(f"no frame could be decoded for {self._timeouts.frame_s:g} s")
        except av.FFmpegError as error:
            failure = _translated(error, self._camera)
        if failure:
            raise failure

    def timed_frames(self) -> Iterator[tuple[float, av.VideoFrame]]:
        """With each frame's position in seconds, which only rises, whatever its timestamp does."""
        rate = self._stream.average_rate
        step_s = float(1 / rate) if rate else DEFAULT_FRAME_S
        position_s, last_stamp_s = -step_s, None
        for frame in self.frames():
            stamp_s = None if frame.pts is None else frame.time
            if stamp_s is not None and last_stamp_s is not None and stamp_s > last_stamp_s:
                position_s += stamp_s - last_stamp_s
            else:
                position_s += step_s
            last_stamp_s = stamp_s
            yield position_s, frame

    def picture(self, frame: av.VideoFrame, time_s: float, captured_s: float) -> Picture:
        rotation, aspect = self._camera.rotation, self._camera.aspect
        if rotation is None:
            rotation = round(-frame.rotation / 90) % 4 * 90
        flagged = float(self._stream.sample_aspect_ratio or 1)
        stretch = aspect * frame.height / frame.width if aspect else min(max(flagged, 0.25), 4)
        return Picture(frame, time_s, captured_s, rotation, stretch)

    def _decode(self, packet: "av.Packet[av.VideoStream]") -> list[av.VideoFrame]:
        try:
            return list(self._stream.decode(packet))
        except av.InvalidDataError:
            self.damaged_packets += 1
            return []

    def _open_arguments(self) -> dict[str, Any]:
        address = self._camera.address
        if address.kind == "file":
            # A playlist in a file must not make us open the network.
            return {"file": address.target, "container_options": {"protocol_whitelist": "file"}}
        timeout = (self._timeouts.open_s, self._timeouts.read_s)
        if address.kind == "webcam" and sys.platform == "darwin":
            options = {"framerate": "30"}
            return {"file": address.target, "format": "avfoundation", "container_options": options}
        if address.kind == "webcam":
            return {"file": f"/dev/video{address.target}", "format": "v4l2", "timeout": timeout}
        # The default probe takes seconds, to learn a frame rate that we do not use.
        options = {"probesize": "32768", "analyzeduration": "100000"}
        if address.kind == "rtsp":
            options |= {"rtsp_transport": "tcp", "allowed_media_types": "video"}
        return {"file": address.target, "container_options": options, "timeout": timeout}


def _translated(error: av.FFmpegError, camera: Camera) -> SourceError:
    if isinstance(error, av.HTTPUnauthorizedError | av.HTTPForbiddenError):
        if camera.address.login:
            return LoginRefusedError("the username or password was refused")
        return LoginRefusedError("it asks for a username and password")
    if isinstance(error, av.HTTPNotFoundError):
        return SourceError("it has no stream at that path")
    if isinstance(error, av.ExitError | TimeoutError):
        return SourceError("it has stopped answering")
    if isinstance(error, av.InvalidDataError):
        live = camera.address.kind != "file"
        return SourceError("it sent no video that we can read" if live else "it is not a video")
    return SourceError(str(error.strerror).lower())
