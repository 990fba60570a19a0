"""Preparing a published ONNX file for ONNX Runtime, once, and proving that it computes the same."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import cv2
import numpy as np

from common.files import write_whole
from engine.arrays import SIDE_PX, Floats, Pixels
from engine.errors import EngineError
from engine.runtime.session import RUNTIME_ERRORS, cpu_session

RECIPE_VERSION = 2
"""Part of the cache key. Raise it when a rewrite or the probes change."""

TOLERANCE = 1e-3
DETECTOR_PROBE_PX = 320

Form = Literal["detector", "cpu", "cpu-int8", "gpu", "gpu-float16"]


def probes_bgr(count: int = 4) -> list[Pixels]:
    """Smooth random pictures. Networks are more sensitive to rounding on these than on faces."""
    coarse = np.random.default_rng(0).integers(0, 256, (count, 14, 14, 3), np.uint8)
    return [cv2.resize(each, (SIDE_PX, SIDE_PX), interpolation=cv2.INTER_LINEAR) for each in coarse]


@dataclass(frozen=True)
class PreparedGraphs:
    """The forms of one ONNX file for each device. Each is made on first use, and cached on disk."""

    source: Path
    sha256: str
    cache_dir: Path

    def path(self, form: Form) -> Path:
        return self.cached(f"{form}.onnx", lambda: self._prepare(form))

    def cached(self, name: str, make: Callable[[], bytes]) -> Path:
        """The path of a cache file that belongs to this source.

        Writes it with `make` if need be, in place of those of earlier recipes.
        """
        target = self._cache_file(name, RECIPE_VERSION)
        if not target.exists():
            write_whole(target, [make()])
            for version in range(RECIPE_VERSION):
                self._cache_file(name, version).unlink(missing_ok=True)
        return target

    def _cache_file(self, name: str, version: int) -> Path:
        return self.cache_dir / f"{self.sha256[:16]}-v{version}-{name}"

    def _prepare(self, form: Form) -> bytes:
        import onnx
        from google.protobuf.message import DecodeError

        from engine.runtime import blocks, graph, quantisation

        try:
            model = onnx.load_model_from_string(self.source.read_bytes())
            graph.make_runnable(model)
            plain = model.SerializeToString()
            cpu_session(plain)
            graph.free_axes(model, image_size=form == "detector")
            if form.startswith("cpu"):
                blocks.pad_channels(model)
                graph.replace_prelu(model)
            # Detectors run one image at a time; some exports could not do otherwise.
            same = _same_outputs(
                plain, model.SerializeToString(), batch=1 if form == "detector" else 2
            )
        except (DecodeError, *RUNTIME_ERRORS) as error:
            raise EngineError(f"{self.source} is not an image model that runs: {error}") from None
        if not same:
            raise EngineError(
                f"{self.source} gives other results once it is prepared for batches. "
                "Export it again with a free batch axis."
            )
        # These two lose precision. How much depends on the device, so each load checks it.
        if form == "cpu-int8":
            quantisation.to_int8(model)
        if form == "gpu-float16":
            model = quantisation.to_float16(model)
        return bytes(model.SerializeToString())


def _same_outputs(plain: bytes, rewritten: bytes, batch: int) -> bool:
    """Whether the rewritten graph, given a batch, matches the plain one given single images."""
    before, after = cpu_session(plain), cpu_session(rewritten)
    feed = before.get_inputs()[0]
    free_px = DETECTOR_PROBE_PX if batch == 1 else SIDE_PX
    sides = [side if isinstance(side, int) else free_px for side in feed.shape[2:]]
    images: Floats = np.random.default_rng(0).random((batch, 3, *sides), np.float32) * 255
    singles = [before.run(None, {feed.name: image[None]}) for image in images]
    expected = [np.concatenate(parts) for parts in zip(*singles, strict=True)]
    return all(
        want.shape == got.shape and np.abs(want - got).max() <= TOLERANCE * np.abs(want).max()
        for want, got in zip(expected, after.run(None, {feed.name: images}), strict=True)
    )
