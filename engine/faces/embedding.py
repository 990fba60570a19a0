"""Aligned faces to unit vectors."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from engine.arrays import Floats, Pixels, normalised
from engine.packs.manifest import EmbedderWeights


class Embedder:
    """Turns aligned faces into unit vectors, with the preprocessing that its weights need."""

    def __init__(self, run: Callable[[Floats], Floats], weights: EmbedderWeights) -> None:
        """`run` takes (n, 3, 112, 112) images, and returns a row for each."""
        self._run = run
        self._dimensions = weights.dimensions
        steps = weights.preprocessing
        self._channels = [2, 1, 0] if steps.channels == "rgb" else [0, 1, 2]
        self._mean = np.array(steps.mean, np.float32).reshape(3, 1, 1)
        self._std = np.array(steps.std, np.float32).reshape(3, 1, 1)

    def embed(self, aligned_bgr: Sequence[Pixels]) -> Floats:
        """Unit vectors, (faces, dimensions), for aligned faces of (112, 112, 3)."""
        if not aligned_bgr:
            return np.empty((0, self._dimensions), np.float32)
        planes = np.array([cv2.split(face) for face in aligned_bgr])[:, self._channels]
        return normalised(self._run(np.ascontiguousarray((planes - self._mean) / self._std)))

    def template(self, aligned_bgr: Pixels) -> Floats:
        """The vector for enrolment and calibration: the mean of the face and its mirror image."""
        return normalised(self.embed([aligned_bgr, aligned_bgr[:, ::-1]]).sum(axis=0))
