"""A large segment of the gallery in Faiss, on the CPU and on the GPU, against an exact search."""

from functools import partial

import faiss
import numpy as np

from bench.gpu.options import CannotRunError, Options, Results
from engine.arrays import normalised
from gallery.search import gpu
from gallery.search.segment import EXACT_MAX_ROWS, Segment

PROBES = 200
MIN_EXACT = 0.99


def run(options: Options) -> Results:
    print(f"Faiss {faiss.__version__}")
    if options.on_gpu and not gpu.usable():
        raise CannotRunError("this Faiss sees no GPU; install faiss-gpu-cuvs")
    rows, dimensions = (EXACT_MAX_ROWS + 1, 128) if options.quick else (1_000_000, 512)
    random = np.random.default_rng(0)
    vectors = normalised(random.standard_normal((rows, dimensions), np.float32))
    # Each probe has a cosine of about 0.55 to its own row, as a second photo of a person has.
    noise = normalised(random.standard_normal((PROBES, dimensions), np.float32))
    probes = normalised(vectors[:: rows // PROBES][:PROBES] + 1.5 * noise)
    owners, exact = list(map(str, range(rows))), np.argmax(probes @ vectors.T, axis=1).astype(str)
    for name, device in [("CPU", None), ("GPU", 0)][: 1 + options.on_gpu]:
        find = Segment(vectors, owners, device).search
        share = np.mean(exact == [find(probe)[0][0] for probe in probes])
        rate = options.calls_a_second(partial(find, probes[0]))
        yield (
            share >= MIN_EXACT,
            f"{rows:,} x {dimensions}, {name}: the exact best for {share:.1%}; {rate:.0f} a second",
        )
