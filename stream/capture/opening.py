"""Opens a camera or a file with FFmpeg, in the first way that it accepts."""

import errno
import os
import sys
import time
import warnings
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

import av
from av.codec.hwaccel import HWAccel
from av.container import InputContainer
from av.stream import Disposition

from stream.cameras import Camera
from stream.capture import cures
from stream.capture.errors import SourceError, not_a_video, not_opened

PROTOCOLS = "rtsp,rtsps,http,https,tcp,tls"
"""All that a camera on the network may lead FFmpeg to, by a redirect or a playlist."""
HTTP_FORMATS = (
    "mpjpeg,mjpeg,jpeg_pipe,h264,hevc,mpegts,mpeg,flv,live_flv,mov,matroska,asf,avi,"
    "hls,dash,aac,ac3,mp3,webvtt"
)
"""Video, and what a playlist may bring with it. FFmpeg would also draw a page of text as video."""
JPEG_START = b"\xff\xd8\xff"
MAX_PREAMBLE_BYTES = 4096
UDP_BUFFER_BYTES = 4 * 2**20
"""A keyframe comes in one burst, and what does not fit is lost."""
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


class Way(Enum):
    USUAL = auto()
    UDP = auto()
    """For a camera that refuses RTSP's video over TCP."""
    BARE_JPEG = auto()
    """Finds the pictures by their own markers, whatever boundaries and headers lie between."""


@dataclass(frozen=True)
class Opened:
    container: InputContainer
    stream: av.VideoStream
    way: Way


def open_video(
    camera: Camera, timeouts: Timeouts, hwaccel: HWAccel | None = None, way: Way = Way.USUAL
) -> Opened:
    """Raises SourceError. A refused login is never tried in a second way."""
    started_s = time.monotonic()
    try:
        arguments = _arguments(camera, timeouts, way)
        container = av.open(**arguments, **TOLERATE_BAD_TAGS, hwaccel=hwaccel)
    except av.FFmpegError as error:
        is_silent = time.monotonic() - started_s >= timeouts.open_s
        failure = not_opened(error, camera, is_silent=is_silent)
        other = None if is_silent or way is not Way.USUAL else _other_way(camera, timeouts, error)
    else:
        # FFmpeg's reader of multipart data fails at the end of a file, and at any flaw.
        if camera.address.kind != "file" or container.format.name != "mpjpeg":
            return Opened(container, _video_in(container, camera, way), way)
        container.close()
        other = Way.BARE_JPEG
    if other:
        return open_video(camera, timeouts, hwaccel, other)
    # Raised outside `except`, so that no traceback shows the original with its password.
    raise failure


def _other_way(camera: Camera, timeouts: Timeouts, error: av.FFmpegError) -> Way | None:
    address = camera.address
    # Some cameras answer a request for TCP with an offer of UDP, which FFmpeg takes as invalid.
    is_invalid = isinstance(error, av.InvalidDataError)
    if address.kind == "rtsp" and not address.has_tls:
        return Way.UDP if is_invalid or error.errno == errno.EPROTONOSUPPORT else None
    if address.kind == "http" and (is_invalid or error.errno == errno.EINVAL):
        return Way.BARE_JPEG if _begins_with_jpeg(camera, timeouts) else None
    return None


def _begins_with_jpeg(camera: Camera, timeouts: Timeouts) -> bool:
    """In a reply of another kind, FFmpeg would search on, and keep all that it has read."""
    arguments = _arguments(camera, timeouts, Way.USUAL)
    arguments["format"] = arguments["container_options"]["format_whitelist"] = "data"
    start = b""
    with suppress(av.FFmpegError), av.open(**arguments, **TOLERATE_BAD_TAGS) as container:
        for packet in container.demux():
            start += bytes(packet)
            if JPEG_START in start or len(start) > MAX_PREAMBLE_BYTES:
                break
    return JPEG_START in start


def _video_in(container: InputContainer, camera: Camera, way: Way) -> av.VideoStream:
    videos = container.streams.video
    stream = next((v for v in videos if not v.disposition & Disposition.attached_pic), None)
    if stream is None:
        cure = cures.BAD_FILE if camera.address.kind == "file" else cures.NOT_A_STREAM
        failure = SourceError("there is no video in it", cure)
    elif stream.codec_context is None:
        failure = SourceError(
            "its codec is not supported; choose H.264, H.265 or MJPEG", cures.CODEC
        )
    elif container.format.name == "tty" or (way is Way.BARE_JPEG and not stream.width):
        failure = not_a_video(camera)
    else:
        return stream
    container.close()
    raise failure


def _arguments(camera: Camera, timeouts: Timeouts, way: Way) -> dict[str, Any]:
    address = camera.address
    timeout = (timeouts.open_s, timeouts.read_s)
    if address.kind == "webcam" and sys.platform == "darwin":
        options = {"framerate": "30"}
        return {"file": address.target, "format": "avfoundation", "container_options": options}
    if address.kind == "webcam":
        return {"file": f"/dev/video{address.target}", "format": "v4l2", "timeout": timeout}
    arguments = {"file": address.target, "format": "mjpeg" if way is Way.BARE_JPEG else None}
    if address.kind == "file":
        # A playlist in a file must not make us open the network.
        return {**arguments, "container_options": {"protocol_whitelist": "file"}}
    return {**arguments, "container_options": _network_options(camera, way), "timeout": timeout}


def _network_options(camera: Camera, way: Way) -> dict[str, str]:
    # The default probe takes seconds, to learn a frame rate that we do not use.
    options = {"probesize": "32768", "analyzeduration": "100000"}
    # An address without TLS gets these options too, as it may redirect to one with TLS.
    # Usually it does not, and then PyAV 19 warns that they were not used.
    options |= camera.certificate_check.ffmpeg_options
    warnings.filterwarnings("ignore", r".*did not use.*\{'tls_verify': '0'\}", module=__name__)
    # FFmpeg reaches the host's proxy by a protocol of its own.
    proxy = ",httpproxy" if os.environ.get("http_proxy") else ""
    options["protocol_whitelist"] = PROTOCOLS + proxy
    if camera.address.kind == "http":
        return options | {"format_whitelist": HTTP_FORMATS}
    options |= {"rtsp_transport": "tcp", "allowed_media_types": "video"}
    if way is Way.UDP:
        options["protocol_whitelist"] += ",rtp,udp"
        # Without the filter, any host could send video to our port.
        options |= {"rtsp_transport": "udp", "rtsp_flags": "filter_src"}
        options["buffer_size"] = str(UDP_BUFFER_BYTES)
    return options
