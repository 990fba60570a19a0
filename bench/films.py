"""Writes video files, from images or from another recording."""

from collections.abc import Callable, Iterable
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


def refilmed(
    source: Path, target: Path, change: Callable[[Pixels, float], Pixels], codec: str = "libx264"
) -> Path:
    """A copy of a recording in which each image is changed, given its time."""
    with av.open(str(source)) as before, av.open(str(target), "w") as after:
        original = before.streams.video[0]
        rate = original.average_rate or Fraction(25)
        options = {"preset": "ultrafast", "crf": "23", "x265-params": "log-level=error"}
        stream = after.add_stream(codec, rate, options)
        assert isinstance(stream, av.VideoStream)
        encoder, decoder = stream.codec_context, original.codec_context
        encoder.width, encoder.height = decoder.width, decoder.height
        for av_frame in before.decode(original):
            image = change(av_frame.to_ndarray(format="bgr24"), av_frame.time)
            after.mux(stream.encode(av.VideoFrame.from_ndarray(image, "bgr24")))
        after.mux(stream.encode(None))
    return target
