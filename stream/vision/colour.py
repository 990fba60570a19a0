"""Whether a camera films in colour, or in infrared, where the liveness models cannot judge."""

import numpy as np

from stream.capture.frame import Frame

GRID_WH = (48, 32)
MIN_DEVIATION = 4
MIN_SHARE = 0.02
"""A frame has colour if this share of it differs from its median U or V by MIN_DEVIATION. A tint
over all of it is no colour, and nor is a small logo."""

MEMORY_S = 10
"""A camera counts as filming in colour for this long after a frame had some. Otherwise a grey print
that covers the lens would switch the check off."""


class ColourMode:
    """Watches whole frames, so that a black-and-white print in a colour scene gains nothing."""

    def __init__(self) -> None:
        self._coloured_s = float("-inf")
        self.is_colour = False

    def update(self, frame: Frame) -> None:
        if frame.time_s - self._coloured_s >= MEMORY_S / 10:
            chroma = frame.chroma(GRID_WH).reshape(-1, 2)
            deviation = np.abs(chroma - np.median(chroma, axis=0)).max(axis=1)
            if np.mean(deviation >= MIN_DEVIATION) >= MIN_SHARE:
                self._coloured_s = frame.time_s
        self.is_colour = frame.time_s - self._coloured_s <= MEMORY_S
