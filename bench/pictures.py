"""Changes to real footage that test the liveness check: a portrait on the wall, other cameras."""

from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from engine.arrays import Pixels
from engine.photos.reading import read_photo

ABOVE_HEADS_XYWH = (236, 4, 116, 148)
BEHIND_PASSERS_XYWH = (430, 150, 130, 160)
"""Places where the door clip has bare wall."""
FRAME_PX = 6
FRAME_BGR = (30, 45, 70)
NOISE_LEVELS = 9

Change = Callable[[Pixels, float], Pixels]


def with_portrait(photo: Path, place_xywh: tuple[int, int, int, int]) -> Change:
    """Hangs the photo on the wall, in a frame, and adds sensor noise to the whole picture.

    Whatever differs from the first image is taken for a passer, and stays in front of it.
    """
    left, top, width, height = place_xywh
    inner = cv2.resize(read_photo(photo).pixels_bgr, (width - 2 * FRAME_PX, height - 2 * FRAME_PX))
    framed = np.full((height, width, 3), FRAME_BGR, np.uint8)
    framed[FRAME_PX:-FRAME_PX, FRAME_PX:-FRAME_PX] = inner
    random, empty = np.random.default_rng(0), list[Pixels]()

    def change(image_bgr: Pixels, time_s: float) -> Pixels:
        wall = image_bgr[top : top + height, left : left + width]
        if not empty:
            empty.append(wall.copy())
        differs = (cv2.absdiff(wall, empty[0]).max(axis=2) > 2 * NOISE_LEVELS).astype(np.float32)
        is_bare = cv2.blur(differs, (15, 15)) < 0.5
        wall[is_bare] = framed[is_bare]
        return cv2.add(image_bgr, random.integers(0, NOISE_LEVELS, image_bgr.shape, np.uint8))

    return change


def grey(image_bgr: Pixels, time_s: float) -> Pixels:
    return cv2.cvtColor(cv2.cvtColor(image_bgr, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)


def mirrored(image_bgr: Pixels, time_s: float) -> Pixels:
    return cv2.flip(image_bgr, 1)


def grey_in_a_colour_scene(image_bgr: Pixels, time_s: float) -> Pixels:
    """Grey but for a strip down each side, so that any print in it is black and white."""
    strip_px = image_bgr.shape[1] // 10
    image_bgr[:, strip_px:-strip_px] = grey(image_bgr, time_s)[:, strip_px:-strip_px]
    return image_bgr


def warmer(image_bgr: Pixels, time_s: float) -> Pixels:
    """With the white balance of a camera that is set for colder light."""
    return cv2.transform(image_bgr, np.diag([0.88, 1, 1.1]))


def further_away(image_bgr: Pixels, time_s: float) -> Pixels:
    """At a third of the size, on a blurred copy of itself, so that faces are 40 to 70 px wide."""
    height, width = image_bgr.shape[:2]
    small = cv2.resize(image_bgr, (width // 3, height // 3), interpolation=cv2.INTER_AREA)
    room = cv2.blur(image_bgr, (width // 8, width // 8))
    room[height // 3 :, width // 3 :][: len(small), : small.shape[1]] = small
    return room
