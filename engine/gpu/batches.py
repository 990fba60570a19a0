"""Running a network on a GPU, in batches of a few fixed sizes."""

from collections.abc import Callable, Sequence
from threading import Lock
from typing import Any

import numpy as np
import onnxruntime as ort
from numpy.typing import DTypeLike, NDArray

from engine.arrays import Floats


def batch_sizes(largest: int) -> list[int]:
    return [*(size for size in (1, 4, 16, 64) if size < largest), largest]


class FixedBatches:
    """Pads each batch to one of a few sizes, each of which is run once at the start.

    Each size has a session of its own. A session keeps cuDNN's plans only for its last shape, and
    would plan every convolution again, in the middle of a passage, whenever the size changed.
    """

    def __init__(
        self,
        session_for: Callable[[], ort.InferenceSession],
        sizes: Sequence[int],
        shape: tuple[int, ...],
        dtype: DTypeLike = np.float32,
    ) -> None:
        """`shape` is that of one image. `session_for` is called once for each size."""
        self.sizes = sizes
        self._slots = {size: (session_for(), np.zeros((size, *shape), dtype)) for size in sizes}
        self._lock = Lock()
        for _, staging in self._slots.values():
            self._run(list(staging))

    def __call__(self, images: Sequence[NDArray[Any]] | NDArray[Any]) -> Floats:
        """The first output, flat, for each image. A small one is padded after its last pixels."""
        step = self.sizes[-1]
        starts = range(0, len(images), step)
        return np.concatenate([self._run(images[start : start + step]) for start in starts])

    def _run(self, images: Sequence[NDArray[Any]] | NDArray[Any]) -> Floats:
        size = next(size for size in self.sizes if size >= len(images))
        session, staging = self._slots[size]
        places = [staging[row][tuple(map(slice, each.shape))] for row, each in enumerate(images)]
        # Threads that enrol share the engine, and one must not get the faces of another.
        with self._lock:
            try:
                for place, image in zip(places, images, strict=True):
                    place[...] = image
                outputs = session.run(None, {session.get_inputs()[0].name: staging})
            finally:
                # No face stays in memory, or shows in the padding of a later image.
                for place in places:
                    place.fill(0)
        return np.asarray(outputs[0].reshape(size, -1)[: len(images)])
