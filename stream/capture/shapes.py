"""The true shape of a picture whose pixels are not square."""

from fractions import Fraction

import av

WIDE, CLASSIC = 16 / 9, 4 / 3
SQUEEZED = {
    **dict.fromkeys([(960, 1080), (944, 1080), (1440, 1620)], WIDE),  # 1080N and 5M-N
    **dict.fromkeys([(1280, 1944), (1296, 1944)], CLASSIC),  # 5M-N
    **dict.fromkeys([(704, 288), (720, 288), (704, 240), (720, 240)], CLASSIC),  # one field
    **dict.fromkeys([(352, 576), (352, 480)], CLASSIC),  # half D1
}
"""Recorders send these sizes with half the columns or lines, and no flag to say so."""
MAYBE_SQUEEZED = {(640, 720), (1280, 1440), (1920, 2160)}
"""Either half the columns of a wide picture, or two wide pictures from a camera with two lenses."""


def stretch_of(av_frame: av.VideoFrame, aspect: float | None, flagged: Fraction | None) -> float:
    """A pixel's width over its height: by the setting, else the stream's flag, else the size."""
    if not aspect and flagged and flagged != 1:
        return min(max(float(flagged), 0.25), 4)
    aspect = aspect or SQUEEZED.get((av_frame.width, av_frame.height))
    return aspect * av_frame.height / av_frame.width if aspect else 1
