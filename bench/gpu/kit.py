"""Each model's GPU graphs, some inputs, and the CPU's outputs, in files that need only numpy."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.gpu.options import CannotRunError, Options

MAX_ERRORS = {"float32": 0.05, "float16": 0.2}
"""The length of an output's error, as a share of its own. 0.2 is the cosine of 0.98 that a worker
demands of an embedder. Recent GPUs round float32 too, to TF32."""

Run = Callable[[NDArray[Any]], NDArray[Any]]


@dataclass(frozen=True)
class Model:
    """One model's folder in the kit."""

    folder: Path

    def onnx(self, precision: str) -> Path:
        return self.folder / f"{precision}.onnx"

    @property
    def plain(self) -> Path:
        return self.folder / "plain.npz"

    @property
    def sample(self) -> Path:
        """Holds `inputs`, the `expected` row of each, and the batch `sizes` that a worker uses."""
        return self.folder / "sample.npz"

    def check(
        self, precision: str, load: Callable[[Sequence[int], NDArray[Any]], Run], options: Options
    ) -> tuple[bool, str]:
        """Compares and times each batch size. `load` takes the sizes and the inputs."""
        with np.load(self.sample) as sample:
            inputs, expected, sizes = sample["inputs"], sample["expected"], sample["sizes"].tolist()
        sizes = [len(inputs)] if options.quick else sizes
        run, errors, rates = load(sizes, inputs), [], []
        for size in sizes:
            rows = np.arange(size) % len(inputs)
            misses = np.linalg.norm(run(inputs[rows]) - expected[rows], axis=1)
            errors += list(misses / np.linalg.norm(expected[rows], axis=1))
            rate = size * options.calls_a_second(partial(run, inputs[rows]))
            rates.append(f"{rate:.0f} (batch {size})")
        worst, limit = np.max(errors), MAX_ERRORS[precision]
        return worst <= limit, (
            f"{self.folder.name}, {precision}: error {worst:.4f} (limit {limit}); "
            f"images a second: {', '.join(rates)}"
        )


def models(options: Options) -> list[Model]:
    samples = sorted(options.kit.glob("*/sample.npz"))
    if found := [Model(path.parent) for path in samples if options.only in path.parent.name]:
        return found
    raise CannotRunError(
        f"{options.kit} has no such model. Run `python -m bench.gpu prepare` where Doorpost is "
        "installed, which needs no GPU, and copy that folder here"
    )
