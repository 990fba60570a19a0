"""Exact search of a large segment on a GPU."""

import threading
from functools import cache
from typing import Any

import faiss
import numpy as np

from engine.arrays import Floats

SCRATCH_BYTES = 256 << 20
ADDING_ROWS = 16_384

# Faiss's GPU indexes are not safe to use from two threads, even for searches, nor are any two
# that share a device's resources.
_gpu_lock = threading.RLock()


def usable() -> bool:
    return bool(faiss.get_num_gpus())


class GpuIndex:
    """A flat Faiss index on a GPU, in half precision. It cannot remove rows; segments never do."""

    def __init__(self, vectors: Floats, gpu: int) -> None:
        with _gpu_lock:
            self._index = _empty_index(vectors.shape[1], gpu)
        # In pieces, so that searches of other shards can run in between.
        for start in range(0, len(vectors), ADDING_ROWS):
            with _gpu_lock:
                self._index.add(vectors[start : start + ADDING_ROWS])

    def search(self, queries: Floats, depth: int) -> tuple[Floats, Any]:
        with _gpu_lock:
            scores, rows = self._index.search(queries, depth)
        return np.asarray(scores), rows

    def __del__(self) -> None:
        with _gpu_lock:
            self._index = None


def _empty_index(dimensions: int, gpu: int) -> Any:
    api: Any = faiss
    config = api.GpuIndexFlatConfig()
    config.device, config.useFloat16, config.use_cuvs = gpu, True, False
    return api.GpuIndexFlatIP(_resources(gpu), dimensions, config)


@cache
def _resources(gpu: int) -> Any:
    api: Any = faiss
    resources = api.StandardGpuResources()
    resources.setTempMemory(SCRATCH_BYTES)
    return resources
