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
    # With points as complex numbers, the least-squares fit of w = a z + b has a closed form.
    z, w = ([complex(*xy) for xy in points.tolist()] for points in (landmarks_xy, TEMPLATE_XY))
    mean_z, mean_w = sum(z) / len(z), sum(w) / len(w)
    spread = max(sum(abs(point - mean_z) ** 2 for point in z), 1e-9)
    a = sum((point - mean_z).conjugate() * goal for point, goal in zip(z, w, strict=True)) / spread
    b = mean_w - a * mean_z
    return np.array([[a.real, -a.imag, b.real], [a.imag, a.real, b.imag]], np.float32)


def align(image_bgr: Pixels, landmarks_xy: Floats) -> Pixels:
    """The aligned face, (112, 112, 3).

    Pass a cut-out, not a huge photo: warping does not average pixels, so shrinking would alias.
    """
    return cv2.warpAffine(image_bgr, similarity_transform(landmarks_xy), (SIDE_PX, SIDE_PX))
