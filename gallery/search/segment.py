"""A fixed set of templates in a Faiss index. No Faiss type shows outside this module and `gpu`."""

from collections import Counter
from collections.abc import Container, Mapping
from typing import Self

import faiss
import numpy as np

from engine.arrays import Floats
from gallery.search.gpu import GpuIndex

EXACT_MAX_ROWS = 20_000
"""Up to here an exact scan costs a small part of one embedding."""

SHORTLIST = 64
"""How many of the compressed scan's best are scored exactly."""

BLOCK_ROWS = 64
TRAINING_ROWS = 4096
ENCODING_ROWS = 16_384


class Segment:
    """Templates in an index that never changes once built, so any thread may search it."""

    def __init__(self, vectors: Floats, owners: list[str], gpu: int | None = None) -> None:
        """`vectors` is (rows, dimensions), and `owners` names the person of each row."""
        self.vectors = vectors
        self.owners = owners
        self.rows_of = Counter(owners)
        self._most_rows = max(self.rows_of.values(), default=0)
        self._exact = len(owners) <= EXACT_MAX_ROWS
        # The setting is per thread. A search must not wake a pool on the decoders' cores.
        faiss.omp_set_num_threads(1)
        self._index: faiss.Index | GpuIndex
        if self._exact:
            self._index = _exact_index(vectors)
        else:
            self._index = _compressed_index(vectors) if gpu is None else GpuIndex(vectors, gpu)

    @classmethod
    def of(cls, templates: Mapping[str, Floats], dimensions: int) -> Self:
        vectors = np.concatenate([np.empty((0, dimensions), np.float32), *templates.values()])
        return cls(vectors, [owner for owner, rows in templates.items() for _ in range(len(rows))])

    def search(
        self, vector: Floats, excluded: Container[str] = (), excluded_rows: int = 0
    ) -> list[tuple[str, float]]:
        """The two best people who are not `excluded`, as (owner, score).

        `excluded_rows` is the number of rows that the excluded people have here.
        """
        if not self.owners:
            return []
        faiss.omp_set_num_threads(1)
        # Go deep enough to pass all of the best person's rows. In a large segment, excluded rows
        # are too few to fill a shortlist.
        depth = self._most_rows + (1 + excluded_rows if self._exact else SHORTLIST)
        _, [shortlist] = self._index.search(vector[None], min(depth, len(self.owners)))
        rows = shortlist[shortlist >= 0]
        scores = self.vectors[rows] @ vector
        best: dict[str, float] = {}
        for place in np.argsort(-scores):
            if (owner := self.owners[rows[place]]) not in excluded:
                best.setdefault(owner, float(scores[place]))
            if len(best) == 2:
                break
        return list(best.items())


def _exact_index(vectors: Floats) -> faiss.Index:
    index = faiss.IndexFlatIP(vectors.shape[1])
    index.add(vectors)
    return index


def _compressed_index(vectors: Floats) -> faiss.Index:
    """A product-quantised index: four bits for every two to four dimensions, scanned with SIMD."""
    dimensions = vectors.shape[1]
    codes = 64 if dimensions <= 256 else 128
    padded = dimensions + -dimensions % codes
    # A random rotation spreads every face evenly over the dimensions, so that the codes suit
    # people who are unlike those that they were trained on.
    index = faiss.IndexPreTransform(
        faiss.RandomRotationMatrix(dimensions, padded),
        faiss.IndexPQFastScan(padded, codes, 4, faiss.METRIC_INNER_PRODUCT, BLOCK_ROWS),
    )
    index.train(np.ascontiguousarray(vectors[:: len(vectors) // TRAINING_ROWS]))
    for start in range(0, len(vectors), ENCODING_ROWS):
        index.add(vectors[start : start + ENCODING_ROWS])
    return index
