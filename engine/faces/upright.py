"""Finding which way up a face is.

Detectors are trained on upright faces. They often find one that leans or is upside down, but put
its landmarks as if it stood upright, and such a template matches nobody. So the landmarks cannot
give the angle. The detector's score can: it falls off evenly to both sides of upright.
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
"""A face is surely upright if it scores in this top share of the range from the detector's
`certain` to 1. A face at a wrong angle seldom does."""
QUICK_CHECK_DEG = (0, 30, -30, 180, 150, -150)
"""The angles tried first. If 0 wins among them with a sure score, the full sweep is skipped."""
SWEEP_DEG = np.arange(0, 360, 15)
MAX_LEAN_DEG = 55
"""Past this, another quarter turn of the photo shows the face better."""
NATURAL_LEAN_DEG = 25
"""People hold their heads this far to one side. Such a face stays as a camera would see it."""
PEAK_DEPTH = 0.1
"""Scores this near the best one are averaged to find the angle, since the peak's top is flat."""


def is_surely_upright(detector: Detector, score: float) -> bool:
    return score >= 1 - SURE_SHARE * (1 - detector.certain)


def straightened(detector: Detector, view: View) -> tuple[View, float] | None:
    """The view rotated upright if it leans, as in a skewed scan, and the detector's score.

    Returns None if the face leans by more than MAX_LEAN_DEG, or is lost once it is rotated.
    """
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
    """The detector's score for the face when it is rotated anticlockwise by each angle."""
    small = _shrunk(view.cutout_bgr)
    found = (_central_faces(detector, _rotated(small, angle_deg)) for angle_deg in angles_deg)
    return np.array([faces.scores.max(initial=0) for faces in found])


def _peak_deg(scores: Floats) -> float:
    """The angle at the middle of a sweep's highest peak.

    Only angles within 90° of the best count, because a lower peak often lies opposite.
    """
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
    """The faces that cover the middle of a cut-out, which leaves out neighbours."""
    faces = detector.detect(small_bgr)
    boxes_xyxy, middle = faces.boxes_xyxy, REDETECT_PX / 2
    covers = (boxes_xyxy[:, :2] < middle) & (middle < boxes_xyxy[:, 2:])
    return faces[np.flatnonzero(covers.all(axis=1))]
