"""Opens and decodes video with PyAV."""

import os
import re
import sys
import time
import warnings
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Self, cast

import av
from av.codec.hwaccel import HWAccel

from stream.cameras import Camera
from stream.capture import cures
from stream.capture.errors import SourceError, not_opened, why_broken_off
from stream.capture.frame import Frame
from stream.capture.timeline import Packet as Packet
from stream.capture.timeline import Timeline

MAX_PIXELS = 8192 * 4320
H264_IDR = re.compile(rb"\x00\x00\x01[\x25\x45\x65]")
IDR_TYPE = 5
PROTOCOLS = "rtsp,rtsps,http,https,tcp,tls"
"""All that a camera on the network may lead FFmpeg to, by a redirect or a playlist."""
HTTP_FORMATS = (
    "mpjpeg,mjpeg,jpeg_pipe,h264,hevc,mpegts,mpeg,flv,live_flv,mov,matroska,asf,avi,"
    "hls,dash,aac,ac3,mp3,webvtt"
)
"""Video, and what a playlist may bring with it. FFmpeg would also draw a page of text as video."""
# PyAV 18 fails on a tag that is not UTF-8 unless told otherwise. Later ones take no such argument.
TOLERATE_BAD_TAGS: dict[str, Any] = (
    {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}
)


@dataclass(frozen=True)
class Timeouts:
    """How long a live camera may take before it counts as down."""

    open_s: float = 10
    read_s: float = 4
    """FFmpeg gives up on a silent camera after twice this."""
    held_s: float = 3
    """The longest that video may be held up, by the network or because our process was paused. Such
    video would be dated as new, so after a longer delay we reconnect instead."""
    frame_s: float = 30
    """How long packets may come without a frame. Smart codecs put keyframes 10 s apart."""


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
    ) -> None:
        """`fps` is a recording's frame rate, where the file has none or a wrong one."""
        self._camera = camera
        self._timeouts = timeouts or Timeouts()
        self.damaged_packets = 0
        self._decoded = 0
        self._last_frame_s = time.monotonic()
        hwaccel = None if nvdec_gpu is None else _nvdec(nvdec_gpu)
        failure = None
        try:
            arguments = self._open_arguments()
            self._container = av.open(**arguments, **TOLERATE_BAD_TAGS, hwaccel=hwaccel)
        except av.FFmpegError as error:
            is_silent = time.monotonic() - self._last_frame_s >= self._timeouts.open_s
            failure = not_opened(error, camera, is_silent=is_silent)
        # Raised outside `except`, so that no traceback shows the original with its password.
        if failure:
            raise failure
        if not self._container.streams.video:
            self._container.close()
            raise SourceError("there is no video in it", self._cure(cures.NOT_A_STREAM))
        self._stream = self._container.streams.video[0]
        if self._stream.codec_context is None:
            self._container.close()
            raise SourceError(
                "its codec is not supported; choose H.264, H.265 or MJPEG", cures.CODEC
            )
        # Threads would add delay, and cameras already keep the cores busy side by side.
        self._stream.codec_context.thread_count = 1
        self._stream.codec_context.options = {"max_pixels": str(MAX_PIXELS)}
        self._timeline = Timeline(self._stream, fps)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._container.close()

    @property
    def duration_s(self) -> float | None:
        return self._container.duration / av.time_base if self._container.duration else None

    @property
    def codec(self) -> str:
        return str(self._stream.codec_context.name)

    @property
    def stream(self) -> av.VideoStream:
        return self._stream

    @property
    def has_b_frames(self) -> bool:
        return self._stream.codec_context.has_b_frames

    @property
    def has_timestamps(self) -> bool:
        """Without them, positions follow from a frame rate."""
        return self._timeline.has_timestamps

    @property
    def is_rate_guessed(self) -> bool:
        """Whether there are neither timestamps nor a frame rate, so that positions are a guess."""
        return self._timeline.is_guessed

    @property
    def created(self) -> datetime | None:
        """When the recording began, if its metadata says so."""
        try:
            return datetime.fromisoformat(self._container.metadata["creation_time"])
        except (KeyError, ValueError):
            return None

    def packets(self) -> Iterator[Packet]:
        """Yields packets until the stream ends. A killed server also looks like a normal end."""
        live = self._camera.address.kind != "file"
        failure = None
        recent: deque[tuple[float, float]] = deque(maxlen=3)
        try:
            for packet in self._container.demux(self._stream):
                if packet.pts is not None and packet.time_base:
                    recent.append((time.monotonic(), float(packet.pts * packet.time_base)))
                if live and (held_s := _held_up_s(recent)) > self._timeouts.held_s:
                    raise SourceError(f"its video was held up for {held_s:.0f} s", cures.HELD_UP)
                yield packet
        except av.FFmpegError as error:
            failure = SourceError(why_broken_off(error), self._cure(self._cure_for_stop))
        if failure:
            raise failure

    def decode(self, packet: Packet, *, is_wanted: bool = True) -> list[av.VideoFrame]:
        """The frames that this packet completes. A damaged packet is counted and gives none.

        Unless the packet's own frame `is_wanted`, it is decoded only if others refer to it.
        One thread besides the reading one may call this, if it ends before the source is closed.
        """
        # Only H.264 says this exactly. With B-frames, a live camera's frames would come later.
        if self.codec == "h264":
            delays = self.has_b_frames and self._camera.address.kind != "file"
            self._stream.codec_context.skip_frame = "DEFAULT" if is_wanted or delays else "NONREF"
        try:
            av_frames = list(self._stream.decode(packet))
        except av.InvalidDataError:
            self.damaged_packets += 1
            return []
        except av.FFmpegError as error:
            reason = f"it cannot be decoded: {str(error.strerror).lower()}"
            raise SourceError(reason, self._cure(cures.CODEC)) from None
        if av_frames:
            self._last_frame_s = time.monotonic()
            self._decoded += len(av_frames)
        for av_frame in av_frames:
            self._timeline.date_frame(av_frame)
        return av_frames

    def is_restart_point(self, packet: Packet) -> bool:
        """Whether this packet and all later ones can be decoded without the earlier ones."""
        codec = self._stream.codec_context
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
        is_file = self._camera.address.kind == "file"
        return SourceError("the stream ended", cures.FILE_ENDED if is_file else self._cure_for_stop)

    @property
    def _cure_for_stop(self) -> str:
        """A single picture comes from an address for snapshots."""
        return {0: cures.TURNED_DOWN, 1: cures.NOT_A_STREAM}.get(self._decoded, cures.STOPPED)

    def _cure(self, for_camera: str) -> str:
        return cures.BAD_FILE if self._camera.address.kind == "file" else for_camera

    def timed_packets(self) -> Iterator[tuple[float, Packet]]:
        """Yields each packet with its position in seconds, which rises even if timestamps jump."""
        for packet in self.packets():
            yield self._timeline.date_packet(packet), packet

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
            if self._camera.address.kind != "file":
                self.check_alive()

    def to_frame(self, av_frame: av.VideoFrame, time_s: float, captured_s: float) -> Frame:
        """Wraps PyAV's frame, with the rotation and aspect of the settings or else the stream."""
        rotation, aspect = self._camera.rotation, self._camera.aspect
        if rotation is None:
            rotation = flagged_rotation(av_frame)
        flagged = float(self._stream.sample_aspect_ratio or 1)
        stretch = (
            aspect * av_frame.height / av_frame.width if aspect else min(max(flagged, 0.25), 4)
        )
        return Frame(av_frame, time_s, captured_s, rotation, stretch)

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
        # An address without TLS gets these options too, as it may redirect to one with TLS.
        # Usually it does not, and then PyAV 19 warns that they were not used.
        options |= self._camera.certificate_check.ffmpeg_options
        warnings.filterwarnings("ignore", r".*did not use.*\{'tls_verify': '0'\}", module=__name__)
        # FFmpeg reaches the host's proxy by a protocol of its own.
        proxy = ",httpproxy" if os.environ.get("http_proxy") else ""
        options["protocol_whitelist"] = PROTOCOLS + proxy
        if address.kind == "rtsp":
            options |= {"rtsp_transport": "tcp", "allowed_media_types": "video"}
        else:
            options["format_whitelist"] = HTTP_FORMATS
        return {"file": address.target, "container_options": options, "timeout": timeout}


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


def _held_up_s(recent: Sequence[tuple[float, float]]) -> float:
    """How much of a pause between packets the camera's timestamps do not account for.

    `recent` holds the arrival and timestamp of three packets. Two would not do, since FFmpeg hands
    over the last frame before a pause only when the next one begins.
    """
    if len(recent) < 3:
        return 0
    (before_s, stamp_before_s), (after_s, _), (_, stamp_after_s) = recent
    return after_s - before_s - max(stamp_after_s - stamp_before_s, 0)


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
