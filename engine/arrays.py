"""Names for the arrays that pass between stages."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Ints = NDArray[np.int64]
Pixels = NDArray[Any]
"""uint8, (height, width) or (height, width, 3). OpenCV's stubs do not preserve the dtype."""

SIDE_PX = 112
"""The width and height of an aligned face, which every embedder takes."""


def normalised(vectors: Floats) -> Floats:
    """Scales the last axis to unit length, so that a dot product is a cosine."""
    lengths = np.sqrt(np.vecdot(vectors, vectors))[..., None]
    return np.asarray(vectors / np.maximum(lengths, 1e-12), np.float32)
