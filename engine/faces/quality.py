"""How good a view of a face is, and the reason when it is not good enough."""

import math
from dataclasses import dataclass
from enum import StrEnum

import cv2
import numpy as np

from engine.arrays import Floats, Pixels
from engine.faces.alignment import TEMPLATE_XY, similarity_transform

NOSE_DEPTH_PX = 21
"""How far the tip of the nose stands out from the eyes and mouth, at the template's scale."""


class Flaw(StrEnum):
    """Why a view of a face is not good enough to use."""

    TOO_SMALL = "too_small"
    TURNED_AWAY = "turned_away"
    BLURRED = "blurred"
    DARK = "dark"
    UNCLEAR = "unclear"
    """The detector is unsure: the face is partly hidden, cut off by the edge, or not a face."""


@dataclass(frozen=True)
class Quality:
    """Measurements of one view of a face."""

    width_px: float
    """The width of the face's box in the source image."""
    turn_deg: float
    """A rough angle between the face and the camera, sideways or up and down."""
    sharpness: float
    """Fine detail relative to contrast, so that a dark face does not count as blurred."""
    brightness: float
    """The mean grey of the face, 0-255."""


@dataclass(frozen=True)
class Limits:
    """The worst quality that is still accepted."""

    min_width_px: float
    max_turn_deg: float
    min_sharpness: float = 0.28
    min_brightness: float = 15

    def flaw(self, quality: Quality) -> Flaw | None:
        """The first limit that the view fails, or None if it passes all."""
        if quality.width_px < self.min_width_px:
            return Flaw.TOO_SMALL
        if quality.brightness < self.min_brightness:
            return Flaw.DARK
        if quality.turn_deg > self.max_turn_deg:
            return Flaw.TURNED_AWAY
        if quality.sharpness < self.min_sharpness:
            return Flaw.BLURRED
        return None


def turn_deg(landmarks_xy: Floats) -> float:
    """Estimates how far the head is turned, from the nose's offset among the other landmarks."""
    x, y = landmarks_xy[2].tolist()
    nose_xy = [a * x + b * y + c for a, b, c in similarity_transform(landmarks_xy).tolist()]
    # The nose is one of the five fitted points, so the fit absorbs a fifth of its offset.
    offset_px = math.dist(nose_xy, TEMPLATE_XY[2].tolist()) * 5 / 4
    return math.degrees(math.atan2(offset_px, NOSE_DEPTH_PX))


def measure(aligned_bgr: Pixels, landmarks_xy: Floats, width_px: float) -> Quality:
    # Brows to lips: hair and background say nothing about the face.
    grey = cv2.cvtColor(aligned_bgr[36:100, 28:84], cv2.COLOR_BGR2GRAY).astype(np.float32)
    # Halving first keeps sensor noise and block edges from passing for detail.
    small = cv2.resize(grey, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    detail = cv2.Laplacian(small, cv2.CV_32F)[1:-1, 1:-1]
    brightness, contrast = (each.item() for each in cv2.meanStdDev(small))
    sharpness = cv2.meanStdDev(detail)[1].item() / max(contrast, 1)
    return Quality(width_px, turn_deg(landmarks_xy), sharpness, brightness)
