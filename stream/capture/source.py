"""Decodes a camera or a video file with PyAV."""

import re
import time
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Self, cast

import av
from av.codec.hwaccel import HWAccel

from stream.cameras import Camera
from stream.capture import cures
from stream.capture.connection import Connection
from stream.capture.damage import DamageWatch
from stream.capture.errors import SourceError
from stream.capture.frame import Frame
from stream.capture.opening import Timeouts
from stream.capture.shapes import stretch_of
from stream.capture.timeline import Packet, Timeline

__all__ = ["MAX_PIXELS", "Packet", "Source", "Timeouts", "flagged_rotation", "nvdec_fault"]

MAX_PIXELS = 8192 * 4320
H264_IDR = re.compile(rb"\x00\x00\x01[\x25\x45\x65]")
IDR_TYPE = 5


class Source:
    """An open camera or video file.

    Only the thread that reads it may close it: doing so from another one crashes FFmpeg.
    """

    def __init__(
        self,
        camera: Camera,
        timeouts: Timeouts | None = None,
        nvdec_gpu: int | None = None,
        fps: float | None = None,
        on_damage: Callable[[], None] = lambda: None,
    ) -> None:
        """`fps` is a recording's frame rate, where the file has none or a wrong one."""
        self._camera = camera
        self._timeouts = timeouts or Timeouts()
        self._on_damage = on_damage
        self._is_live = camera.address.kind != "file"
        self.damaged_packets = 0
        self._has_decoded = False
        self._last_frame_s = time.monotonic()
        hwaccel = None if nvdec_gpu is None else _nvdec(nvdec_gpu)
        self._connection = Connection(camera, self._timeouts, hwaccel)
        # The decoder outlives this stream, which ends when the connection makes a new request.
        stream = self.stream
        self._decoder = stream.codec_context
        # Threads would add delay, and cameras already keep the cores busy side by side.
        self._decoder.thread_count = 1
        self._decoder.options = {"max_pixels": str(MAX_PIXELS)}
        self._damage = DamageWatch(self._decoder, is_live=self._is_live)
        self._timeline = Timeline(stream, fps, is_live=self._is_live)
        # The codec's own flag may come late, or change. The container's goes before it.
        flagged = stream.sample_aspect_ratio
        self._pixel_shape = None if flagged == self._decoder.sample_aspect_ratio else flagged

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._connection.close()

    @property
    def duration_s(self) -> float | None:
        duration = self._connection.opened.container.duration
        return duration / av.time_base if duration else None

    @property
    def codec(self) -> str:
        return str(self._decoder.name)

    @property
    def stream(self) -> av.VideoStream:
        return self._connection.opened.stream

    @property
    def has_b_frames(self) -> bool:
        return self._decoder.has_b_frames

    @property
    def has_timestamps(self) -> bool:
        """Without them, positions follow from a file's frame rate, or from a camera's arrivals."""
        return self._timeline.has_timestamps

    @property
    def stated_fps(self) -> float | None:
        """A recording's frame rate. With neither this nor timestamps, positions are a guess."""
        return self._timeline.fps

    @property
    def created(self) -> datetime | None:
        """When the recording began, if its metadata says so."""
        metadata = self._connection.opened.container.metadata
        try:
            return datetime.fromisoformat(metadata["creation_time"])
        except (KeyError, ValueError):
            return None

    def packets(self) -> Iterator[Packet]:
        """Yields packets until the stream ends. A killed server also looks like a normal end."""
        for packet in self._connection.packets():
            if self._damage.follows_loss(packet):
                self._count_damage()
            yield packet

    def decode(self, packet: Packet, *, is_wanted: bool = True) -> list[av.VideoFrame]:
        """The frames that this packet completes. A damaged packet is counted, and may give none.

        Unless the packet's own frame `is_wanted`, it is decoded only if others refer to it.
        One thread besides the reading one may call this, if it ends before the source is closed.
        """
        # Only H.264 says this exactly. With B-frames, a live camera's frames would come later.
        if self.codec == "h264":
            delays = self.has_b_frames and self._is_live
            self._decoder.skip_frame = "DEFAULT" if is_wanted or delays else "NONREF"
        try:
            av_frames, is_damaged = self._damage.decode(packet)
        except av.FFmpegError as error:
            reason = f"it cannot be decoded: {str(error.strerror).lower()}"
            raise SourceError(reason, cures.CODEC if self._is_live else cures.BAD_FILE) from None
        # A stream that is joined between two keyframes begins with packets of no use.
        if is_damaged and (self._has_decoded or packet.is_keyframe):
            self._count_damage()
        for av_frame in av_frames:
            self._last_frame_s, self._has_decoded = time.monotonic(), True
            self._timeline.date_frame(av_frame)
        return av_frames

    def _count_damage(self) -> None:
        self.damaged_packets += 1
        self._on_damage()

    def is_restart_point(self, packet: Packet) -> bool:
        """Whether this packet and all later ones can be decoded without the earlier ones."""
        codec = self._decoder
        # With B-frames, frames after a keyframe may still refer to earlier ones. A stream that uses
        # intra refresh flags keyframes that are not real, so H.264 must also hold an IDR slice.
        if not packet.is_keyframe or codec.has_b_frames:
            return False
        return codec.name != "h264" or _has_idr_slice(packet, codec.extradata)

    def check_alive(self) -> None:
        """Raises SourceError if no frame has been decoded for too long.

        After a lost H.265 frame, packets keep coming, but give neither frames nor errors.
        """
        if time.monotonic() - self._last_frame_s > self._timeouts.frame_s:
            reason = f"no frame could be decoded for {self._timeouts.frame_s:g} s"
            raise SourceError(reason, cures.CODEC)

    def ended(self) -> SourceError:
        """The failure to report when a camera that should go on has no more packets."""
        cure = self._connection.cure_for_stop if self._is_live else cures.FILE_ENDED
        return SourceError("the stream ended", cure)

    def timed_packets(self) -> Iterator[tuple[float, Packet]]:
        """Yields each packet with its position in seconds, which rises even if timestamps jump."""
        return self._timeline.dated(self.packets())

    def position_of(self, av_frame: av.VideoFrame) -> float:
        """The position of a frame that `decode` has made of one of the `timed_packets`."""
        return cast("float", av_frame.opaque)

    def timed_frames(self) -> Iterator[tuple[float, av.VideoFrame]]:
        """Yields each frame with its position in seconds, which never goes back."""
        position_s = 0.0
        for _, packet in self.timed_packets():
            for av_frame in self.decode(packet):
                position_s = max(position_s, self.position_of(av_frame))
                yield position_s, av_frame
            if self._is_live:
                self.check_alive()

    def to_frame(self, av_frame: av.VideoFrame, time_s: float, captured_s: float) -> Frame:
        """Wraps PyAV's frame, with the rotation and aspect of the settings or else the stream."""
        rotation, aspect = self._camera.rotation, self._camera.aspect
        if rotation is None:
            rotation = flagged_rotation(av_frame)
        flagged = self._pixel_shape or self._decoder.sample_aspect_ratio
        stretch = stretch_of(av_frame, aspect, flagged)
        return Frame(av_frame, time_s, captured_s, rotation, stretch)


def flagged_rotation(av_frame: av.VideoFrame) -> int:
    """The degrees clockwise by which the stream itself asks to be turned."""
    return round(-av_frame.rotation / 90) % 4 * 90


def _has_idr_slice(packet: Packet, extradata: bytes | None) -> bool:
    """Cameras mark each unit of H.264 with a start code, and MP4 and Matroska with its length."""
    data = memoryview(packet)
    if not (extradata and len(extradata) > 4 and extradata[0] == 1):
        return H264_IDR.search(data) is not None
    size, at = extradata[4] % 4 + 1, 0
    while at + size < len(data):
        if data[at + size] % 32 == IDR_TYPE:
            return True
        at += size + int.from_bytes(data[at : at + size])
    return False


def nvdec_fault(gpu: int) -> str | None:
    """Why this GPU cannot decode video, or None if it can."""
    try:
        _nvdec(gpu).create(av.Codec("h264", "r"))
    except (av.FFmpegError, RuntimeError, ValueError) as error:
        return f"FFmpeg cannot decode on GPU {gpu}: {error}"
    return None


def _nvdec(gpu: int) -> HWAccel:
    # Frames stay on the GPU, so that only the sampled ones are ever copied from it.
    # PyAV would then ask for the GPU's primary context, which FFmpeg refuses once ONNX Runtime has
    # opened it with other flags.
    options: dict[str, object] = {"primary_ctx": "0"}
    return HWAccel("cuda", gpu, allow_software_fallback=True, options=options, is_hw_owned=True)
