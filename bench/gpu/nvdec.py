"""Decoding on the GPU beside the CPU: the pixels, and the CPU time of decoding and of copying."""

import io
import time
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import av
import numpy as np
from av.codec.hwaccel import HWAccel
from numpy.typing import NDArray

from bench.gpu.options import CannotRunError, Options, Results

ENCODERS = {
    "libx264": ("yuv420p", {"preset": "veryfast", "bf": "0"}),
    "libx265": ("yuv420p", {"preset": "ultrafast", "x265-params": "log-level=none:bframes=0"}),
    "mjpeg": ("yuvj420p", {}),
}
FPS = 25
SAMPLED_EVERY = 5
MAX_ERROR = 1
"""The mean difference in grey levels. H.264 and H.265 decode exactly, and JPEG nearly."""


@dataclass
class Decoded:
    """One pass over a video."""

    greys: list[NDArray[Any]] = field(default_factory=list)
    formats: set[str] = field(default_factory=set)
    total_s: float = 0
    copying_s: float = 0


def run(options: Options) -> Results:
    print(f"PyAV {av.__version__}")
    (width, height), count = ((320, 240), 10) if options.quick else ((1920, 1080), 250)
    for encoder in ENCODERS:
        video = _pan(encoder, width, height, count)
        expected, found = _decode(video, None), _decode(video, _nvdec() if options.on_gpu else None)
        error = np.abs(np.array(expected.greys, int) - np.array(found.greys)).mean()
        # FFmpeg decodes on the CPU, without a word, what the card cannot.
        is_on_gpu = found.formats == {"cuda"}
        yield (
            error <= MAX_ERROR and is_on_gpu == options.on_gpu,
            f"{encoder}, {count} frames of {width}x{height} as {', '.join(found.formats)}: "
            f"greys differ by {error:.2f}; {found.total_s:.2f} CPU s, against "
            f"{expected.total_s - expected.copying_s:.2f} in software; "
            f"{found.copying_s / len(found.greys) * 1000:.2f} ms to copy a sampled frame",
        )


def _nvdec() -> HWAccel:
    """As a worker sets it up: frames stay on the GPU, in a context of their own."""
    options: dict[str, object] = {"primary_ctx": "0"}
    hwaccel = HWAccel("cuda", 0, options=options, is_hw_owned=True)
    try:
        hwaccel.create(av.Codec("h264", "r"))
    except (av.FFmpegError, RuntimeError, ValueError) as error:
        raise CannotRunError(f"FFmpeg cannot decode on the GPU: {error}") from None
    return hwaccel


def _pan(encoder: str, width: int, height: int, count: int) -> bytes:
    coarse = np.random.default_rng(0).integers(0, 256, (54, 128, 3), np.uint8)
    scene = av.VideoFrame.from_ndarray(coarse, "bgr24").to_ndarray(
        width=width + count, height=height, interpolation="BICUBIC"
    )
    with av.open(video := io.BytesIO(), "w", "matroska") as container:
        stream = container.add_stream(encoder, FPS, ENCODERS[encoder][1])
        assert isinstance(stream, av.VideoStream)
        context = stream.codec_context
        context.width, context.height, context.pix_fmt = width, height, ENCODERS[encoder][0]
        context.bit_rate = 4_000_000
        for number in range(count):
            av_frame = av.VideoFrame.from_ndarray(scene[:, number : number + width], "bgr24")
            av_frame.pts, av_frame.time_base = number, Fraction(1, FPS)
            container.mux(stream.encode(av_frame))
        container.mux(stream.encode(None))
    return video.getvalue()


def _decode(video: bytes, hwaccel: HWAccel | None) -> Decoded:
    """Decodes every frame, and copies the sampled ones to NV12 in the host's memory."""
    decoded = Decoded()
    with av.open(io.BytesIO(video), "r", hwaccel=hwaccel) as container:
        container.streams.video[0].thread_count = 1
        started_s = time.process_time()
        for number, av_frame in enumerate(container.decode(video=0)):
            if number % SAMPLED_EVERY == 0:
                copy_s = time.process_time()
                luma = av_frame.reformat(format="nv12").planes[0]
                decoded.copying_s += time.process_time() - copy_s
                decoded.formats.add(av_frame.format.name)
                rows = np.asarray(luma, np.uint8).reshape(luma.height, -1)
                decoded.greys.append(rows[::8, : luma.width : 8].copy())
        decoded.total_s = time.process_time() - started_s
    return decoded
