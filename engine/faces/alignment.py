"""The one alignment that enrolment, the service and training share."""

import cv2
import numpy as np

from engine.arrays import SIDE_PX, Floats, Pixels

TEMPLATE_XY = np.array(
    [
        (38.2946, 51.6963),
        (73.5318, 51.5014),
        (56.0252, 71.7366),
        (41.5493, 92.3655),
        (70.7299, 92.2041),
    ],
    np.float32,
)
"""Where ArcFace models expect the five landmarks."""


def similarity_transform(landmarks_xy: Floats) -> Floats:
    """The (2, 3) rotation, scale and shift that best maps the landmarks onto TEMPLATE_XY."""
    # With points as complex numbers, the least-squares fit of w = a z + b is one line.
    z = landmarks_xy @ np.array([1, 1j])
    w = TEMPLATE_XY @ np.array([1, 1j])
    centred = z - z.mean()
    a = np.vdot(centred, w) / max(np.vdot(centred, centred).real, 1e-9)
    b = w.mean() - a * z.mean()
    return np.array([[a.real, -a.imag, b.real], [a.imag, a.real, b.imag]], np.float32)


def align(image_bgr: Pixels, landmarks_xy: Floats) -> Pixels:
    """The aligned face, (112, 112, 3).

    Pass a cut-out, not a huge photo: warping does not average pixels, so shrinking would alias.
    """
    return cv2.warpAffine(image_bgr, similarity_transform(landmarks_xy), (SIDE_PX, SIDE_PX))
