"""Decoding on the GPU beside the CPU: the pixels that come out, and the CPU time."""

import time
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from engine.arrays import Pixels
from stream.address import Address
from stream.cameras import Camera
from stream.capture.sampling import Sampler
from stream.capture.source import Source, nvdec_fault
from stream.scenes import BUILT_IN, DEFAULT_SCENE

ENCODERS = {
    "libx264": ("yuv420p", {"preset": "veryfast", "bf": "0"}),
    "libx265": ("yuv420p", {"preset": "ultrafast", "x265-params": "log-level=none:bframes=0"}),
    "mjpeg": ("yuvj420p", {}),
}
FRAMES = 500
FPS = 25


def write_pan(path: Path, encoder: str) -> None:
    coarse = np.random.default_rng(0).integers(0, 256, (54, 128, 3), np.uint8)
    scene: Pixels = cv2.resize(coarse, (1920 + FRAMES, 1080), interpolation=cv2.INTER_CUBIC)
    with av.open(str(path), "w") as container:
        stream = container.add_stream(encoder, FPS, ENCODERS[encoder][1])
        assert isinstance(stream, av.VideoStream)
        context = stream.codec_context
        context.width, context.height, context.pix_fmt = 1920, 1080, ENCODERS[encoder][0]
        context.bit_rate = 4_000_000
        for number in range(FRAMES):
            av_frame = av.VideoFrame.from_ndarray(scene[:, number : number + 1920], "bgr24")
            av_frame.pts, av_frame.time_base = number, Fraction(1, FPS)
            container.mux(stream.encode(av_frame))
        container.mux(stream.encode(None))


def sample(path: Path, gpu: int | None) -> tuple[list[Pixels], float, str]:
    """A region of each sampled frame, the CPU seconds without opening, and the frames' format."""
    camera = Camera("bench", Address.parse(str(path)), BUILT_IN[DEFAULT_SCENE])
    regions, sampler = [], Sampler()
    with Source(camera, nvdec_gpu=gpu) as source:
        started_s = time.process_time()
        for position_s, av_frame in source.timed_frames():
            if not sampler.should_drop(position_s):
                frame = source.to_frame(av_frame, position_s, position_s)
                regions.append(frame.crop_bgr((300, 200, 556, 456), (256, 256)))
        return regions, time.process_time() - started_s, av_frame.format.name


def compare(scratch: Path) -> None:
    if fault := nvdec_fault(0):
        print(f"NVDEC: not run. {fault}")
        return
    for encoder in ENCODERS:
        write_pan(path := scratch / f"{encoder}.mkv", encoder)
        (expected, cpu_s, _), (found, gpu_s, pixel_format) = sample(path, None), sample(path, 0)
        error = np.abs(np.array(expected, int) - np.array(found)).mean()
        print(
            f"NVDEC, 1080p {encoder} ({pixel_format}): {gpu_s:.2f} CPU s, "
            f"against {cpu_s:.2f} without; pixels differ by {error:.2f} on average"
        )
