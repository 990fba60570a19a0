"""Writes images to a video file."""

from collections.abc import Iterable
from fractions import Fraction
from itertools import chain
from pathlib import Path

import av

from doorpost.demo.footage import FPS
from engine.arrays import Pixels


def write_video(
    path: Path, images_bgr: Iterable[Pixels], codec: str = "libx264", rotation: int | None = None
) -> Path:
    images = iter(images_bgr)
    first = next(images)
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, FPS)
        assert isinstance(stream, av.VideoStream)
        encoder = stream.codec_context
        encoder.height, encoder.width = first.shape[:2]
        if codec == "libx264":
            encoder.options = {"preset": "ultrafast", "crf": "20", "g": str(FPS)}
        if rotation:
            stream.set_display_rotation(rotation)
        for number, image in enumerate(chain([first], images)):
            av_frame = av.VideoFrame.from_ndarray(image, "bgr24")
            av_frame.pts, av_frame.time_base = number, Fraction(1, FPS)
            container.mux(stream.encode(av_frame))
        container.mux(stream.encode(None))
    return path
