"""Whether a camera films in colour, or in infrared, where the liveness models cannot judge."""

import numpy as np

from stream.capture.frame import Frame

GRID_WH = (48, 32)
MIN_DEVIATION = 4
MIN_SHARE = 0.02
"""A frame has colour if this share of it differs by MIN_DEVIATION in U or V from what brightness
predicts. So a cast over all of an infrared picture is no colour, and nor is a small logo."""

CLIPPING_FROM = 180
"""In brighter parts a channel may clip, which bends a cast."""

MEMORY_S = 10
"""A camera counts as filming in colour for this long after a frame had some. Otherwise a grey print
that covers the lens would switch the check off."""


class ColourMode:
    """Watches whole frames, so that a black-and-white print in a colour scene gains nothing."""

    def __init__(self) -> None:
        self._coloured_s = float("-inf")
        self.is_colour = False

    def update(self, frame: Frame) -> None:
        if frame.time_s - self._coloured_s >= MEMORY_S / 10 and _colour_share(frame) >= MIN_SHARE:
            self._coloured_s = frame.time_s
        self.is_colour = frame.time_s - self._coloured_s <= MEMORY_S


def _colour_share(frame: Frame) -> float:
    """The share of the frame whose colour no cast explains. A cast follows brightness in a line."""
    yuv = frame.yuv(GRID_WH).reshape(-1, 3).astype(np.float32)
    unclipped = yuv[yuv[:, 0] < CLIPPING_FROM]
    if len(unclipped) < 2:
        return 0
    # The line goes through the medians of the darker and the brighter half, which no logo moves.
    halves = np.array_split(unclipped[unclipped[:, 0].argsort()], 2)
    dark, bright = (np.median(half, axis=0) for half in halves)
    slope = (bright - dark) / max(bright[0] - dark[0], 1)
    deviation = np.abs(unclipped - dark - (unclipped[:, :1] - dark[0]) * slope)[:, 1:].max(axis=1)
    return float(np.count_nonzero(deviation >= MIN_DEVIATION) / len(yuv))
