"""Preparing a published ONNX file for ONNX Runtime, once, and proving that it computes the same."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from engine.errors import EngineError
from engine.session import RUNTIME_ERRORS, cpu_session

RECIPE_VERSION = 1
"""Part of the cache key. Raise it when a rewrite changes."""

TOLERANCE = 1e-3
DETECTOR_PROBE_PX = 320


def prepared(source: Path, sha256: str, cache_dir: Path, *, detector: bool) -> Path:
    """The path of the prepared graph, which is made if the cache lacks it."""
    role = "detector" if detector else "embedder"
    target = cache_dir / f"{sha256[:16]}-{role}-v{RECIPE_VERSION}.onnx"
    if not target.exists():
        graph = _prepare(source, detector=detector)
        cache_dir.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=cache_dir) as scratch:
            draft = Path(scratch, target.name)
            draft.write_bytes(graph)
            draft.replace(target)
    return target


def _prepare(source: Path, *, detector: bool) -> bytes:
    import onnx
    from google.protobuf.message import DecodeError

    from engine import graph

    try:
        model = onnx.load_model_from_string(source.read_bytes())
        graph.make_runnable(model)
        plain: bytes = model.SerializeToString()
        cpu_session(plain)
        graph.free_axes(model, image_size=detector)
        graph.replace_prelu(model)
        fast: bytes = model.SerializeToString()
        # Detectors run one image at a time; some exports could not do otherwise.
        same = _agree(plain, fast, batch=1 if detector else 2)
    except (DecodeError, *RUNTIME_ERRORS) as error:
        raise EngineError(f"{source} is not an ONNX image model that can run: {error}") from None
    if not same:
        raise EngineError(
            f"{source} gives other results once it is prepared for batches. "
            "Export it again with a free batch axis."
        )
    return fast


def _agree(plain: bytes, fast: bytes, batch: int) -> bool:
    before, after = cpu_session(plain), cpu_session(fast)
    feed = before.get_inputs()[0]
    free_px = DETECTOR_PROBE_PX if batch == 1 else 112
    sides = [side if isinstance(side, int) else free_px for side in feed.shape[2:]]
    images = np.random.default_rng(0).uniform(0, 255, (batch, 3, *sides)).astype(np.float32)
    singles = [before.run(None, {feed.name: image[None]}) for image in images]
    expected = [np.concatenate(parts) for parts in zip(*singles, strict=True)]
    return all(
        want.shape == got.shape and np.abs(want - got).max() <= TOLERANCE * np.abs(want).max()
        for want, got in zip(expected, after.run(None, {feed.name: images}), strict=True)
    )
