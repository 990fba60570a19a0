"""Which way up a face is.

Detectors are trained on upright faces. They often find one that leans or is upside down, but put
its landmarks as if it stood upright, and such a template matches nobody. So the landmarks cannot
tell the angle. The score can: it falls off evenly to both sides of upright.
"""

from collections.abc import Iterable

import cv2
import numpy as np

from engine.arrays import Floats, Pixels
from engine.faces.alignment import align
from engine.faces.detection import Detector
from engine.faces.detections import Detections
from engine.faces.quality import measure
from engine.faces.views import CUTOUT_PX, REDETECT_PX, View

SURE_SHARE = 0.4
"""The share of the scores above `certain` at which the search ends. Wrong turns seldom reach it."""
QUICK_CHECK_DEG = (0, 30, -30, 180, 150, -150)
SWEEP_DEG = np.arange(0, 360, 15)
MAX_LEAN_DEG = 55
"""Past this, another quarter turn of the photo shows the face better."""
NATURAL_LEAN_DEG = 25
"""People hold their heads this far to one side. Such a face stays as a camera would see it."""
PEAK_DEPTH = 0.1
"""Scores this near the best one make up the peak, whose top is too flat to give the angle."""


def is_surely_upright(detector: Detector, score: float) -> bool:
    return score >= 1 - SURE_SHARE * (1 - detector.certain)


def straightened(detector: Detector, view: View) -> tuple[View, float] | None:
    """The view without the lean of a skewed scan, and its score. None if the face is not up."""
    quick_scores = _scores_by_angle(detector, view, QUICK_CHECK_DEG)
    if quick_scores.argmax() == 0 and is_surely_upright(detector, quick_scores[0]):
        return view, quick_scores[0]

    scores = _scores_by_angle(detector, view, SWEEP_DEG)
    lean_deg = _peak_deg(scores)
    if abs(lean_deg) > MAX_LEAN_DEG:
        return None
    if abs(lean_deg) <= NATURAL_LEAN_DEG:
        return view, scores.max()
    return _rotated_view(detector, view, lean_deg)


def _scores_by_angle(detector: Detector, view: View, angles_deg: Iterable[float]) -> Floats:
    """For the face turned anticlockwise by each angle."""
    small = _shrunk(view.cutout_bgr)
    found = (_central_faces(detector, _rotated(small, angle_deg)) for angle_deg in angles_deg)
    return np.array([faces.scores.max(initial=0) for faces in found])


def _peak_deg(scores: Floats) -> float:
    """The middle of a sweep's highest peak. A lower one often lies opposite."""
    directions = np.exp(1j * np.radians(SWEEP_DEG))
    near_best = (directions / directions[scores.argmax()]).real > 0
    weights = np.maximum(scores - scores.max() + PEAK_DEPTH, 0) * near_best
    return float(np.angle(weights @ directions, deg=True))


def _rotated_view(detector: Detector, view: View, lean_deg: float) -> tuple[View, float] | None:
    cutout = _rotated(view.cutout_bgr, lean_deg)
    faces = _central_faces(detector, _shrunk(cutout)).moved(CUTOUT_PX / REDETECT_PX)
    if not len(faces):
        return None
    landmarks_xy = faces.landmarks_xy[0]
    aligned = align(cutout, landmarks_xy)
    quality = measure(aligned, landmarks_xy, view.quality.width_px)
    return View(cutout, landmarks_xy, aligned, view.box_xyxy, quality), faces.scores[0]


def _shrunk(cutout_bgr: Pixels) -> Pixels:
    return cv2.resize(cutout_bgr, (REDETECT_PX, REDETECT_PX), interpolation=cv2.INTER_AREA)


def _rotated(square_bgr: Pixels, angle_deg: float) -> Pixels:
    side = len(square_bgr)
    matrix = cv2.getRotationMatrix2D(((side - 1) / 2, (side - 1) / 2), float(angle_deg), 1)
    return cv2.warpAffine(square_bgr, matrix, (side, side))


def _central_faces(detector: Detector, small_bgr: Pixels) -> Detections:
    """The face over the middle of a cut-out, and not its neighbours."""
    faces = detector.detect(small_bgr)
    boxes_xyxy, middle = faces.boxes_xyxy, REDETECT_PX / 2
    covers = (boxes_xyxy[:, :2] < middle) & (middle < boxes_xyxy[:, 2:])
    return faces[np.flatnonzero(covers.all(axis=1))]
