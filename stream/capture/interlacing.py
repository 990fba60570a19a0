"""Finds and removes the comb that movement leaves in interlaced video.

Such a frame weaves two fields, taken a moment apart, line by line. FFmpeg's filters need the
frames before and after, which we do not decode, so this looks at one frame alone.
"""

import av
import cv2
import numpy as np

from engine.arrays import Pixels

ANALOGUE_HEIGHTS = (480, 486, 576)
"""Recorders for analogue cameras weave the fields of NTSC and PAL, and often do not say so."""
TOOTH_LEVELS = 8
"""Each line of a comb is this much brighter, or darker, than both its neighbours."""
COMBED_SHARE = 0.002
"""Plain video seldom reaches this, and then only loses some sharpness."""
COLUMNS = 80


def may_be_interlaced(av_frame: av.VideoFrame) -> bool:
    return av_frame.interlaced_frame or av_frame.height in ANALOGUE_HEIGHTS


def is_combed(luma: Pixels) -> bool:
    """Whether brightness zigzags over five lines in enough places, among a sample of columns."""
    columns = luma[:, :: max(luma.shape[1] // COLUMNS, 1)].astype(np.int16)
    steps = np.diff(columns, axis=0)
    steps[1::2] *= -1
    four_steps = np.ones((4, 1), np.uint8)
    least, most = cv2.erode(steps, four_steps), cv2.dilate(steps, four_steps)
    teeth = np.count_nonzero((least > TOOTH_LEVELS) | (most < -TOOTH_LEVELS))
    return bool(teeth > COMBED_SHARE * steps.size)


def without_comb(luma: Pixels) -> Pixels:
    """Keeps one field, and fills the lines of the other from their neighbours."""
    plain = luma.copy()
    plain[1:-1:2] = cv2.addWeighted(luma[:-2:2], 0.5, luma[2::2], 0.5, 0)
    return plain
