"""Making a good photo look as a poor camera would have filmed it. The alignment stays."""

import cv2
import numpy as np

from engine.arrays import SIDE_PX, Pixels


def compressed(image_bgr: Pixels, quality: int) -> Pixels:
    """The image after a round trip through JPEG at this quality."""
    _, jpeg = cv2.imencode(".jpg", image_bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])
    return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))


def degrade(aligned_bgr: Pixels, side_px: int, light: float, quality: int | None) -> Pixels:
    """The face shrunk to `side_px`, dimmed to a share of its light, compressed and enlarged."""
    small = cv2.resize(aligned_bgr, (side_px, side_px), interpolation=cv2.INTER_AREA)
    small = cv2.convertScaleAbs(small, alpha=light)
    return cv2.resize(compressed(small, quality) if quality else small, (SIDE_PX, SIDE_PX))


def simulate_door_camera(aligned_bgr: Pixels, random: np.random.Generator) -> Pixels:
    """The face as a well-placed camera would show it."""
    return degrade(aligned_bgr, int(random.integers(48, 72)), random.uniform(0.6, 1), 70)


def simulate_dark_door_camera(aligned_bgr: Pixels, random: np.random.Generator) -> Pixels:
    """The face as a distant camera would show it in poor light."""
    side_px, quality = map(int, random.integers((20, 40), (33, 71)))
    return degrade(aligned_bgr, side_px, random.uniform(0.35, 0.7), quality)
