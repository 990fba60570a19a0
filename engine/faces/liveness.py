"""Whether a face is a person's or a picture of one, by two MiniFASNet models.

They judge much by what surrounds the face, such as a print's edge and the hand that holds it. They
belong to no pack, because they compare no faces.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from engine.arrays import Floats, Pixels
from engine.errors import EngineError
from engine.faces.views import Region
from engine.packs.manifest import HubFile, Weights
from engine.packs.store import PackStore
from engine.runtime.preparation import PreparedGraphs
from engine.runtime.session import OneByOne, cpu_session

INPUT_WH = (80, 80)
LIVE_CLASS = 1
SPANS = (2.7, 4.0)
"""The side of the square that each model looks at, in lengths of the face."""

MAX_COOLING = 1.12
OVEREXPOSED = 245

WEIGHTS = [
    Weights(
        file=file,
        sha256=sha256,
        licence="Apache-2.0",
        hub=HubFile(
            repository="yakhyo/uniface-weights",
            revision="4c7ed723a20deb7ff154b1ba7d6e73747d954016",
            path=file,
        ),
    )
    for file, sha256 in {
        "minifasnet_v2.onnx": "b32929adc2d9c34b9486f8c4c7bc97c1b69bc0ea9befefc380e4faae4e463907",
        "minifasnet_v1se.onnx": "ebab7f90c7833fbccd46d3a555410e78d969db5438e169b6524be444862b3676",
    }.items()
]


@dataclass(frozen=True)
class LivenessModels:
    """Both models, ready to run."""

    paths: Sequence[Path]
    networks: Sequence[Callable[[Floats], Floats]]
    """Each takes (n, 3, 80, 80) BGR pixels of 0-255, and returns a row of logits for each."""
    batch_size: int = 1
    """How many faces cost about as much as one."""

    @classmethod
    def load(cls, store: PackStore) -> "LivenessModels":
        """Finds or downloads the files, for the CPU. Raises EngineError if they cannot be had."""
        try:
            paths = store.locate(WEIGHTS)
        except EngineError as error:
            raise EngineError(
                f"The liveness check cannot run. {error} To do without it, and let a photo clock "
                "people in, set `liveness = false` in the scene."
            ) from None
        graphs = [
            PreparedGraphs(path, weights.sha256, store.cache_dir).path("cpu")
            for path, weights in zip(paths, WEIGHTS, strict=True)
        ]
        return cls(paths, [OneByOne(cpu_session(graph)) for graph in graphs])

    def scores(self, faces_bgr: Sequence[Sequence[Pixels]]) -> list[float]:
        """The probability that each face is live, from its `surroundings` scaled to INPUT_WH."""
        probabilities = []
        for network, images in zip(self.networks, zip(*faces_bgr, strict=True), strict=True):
            logits = network(np.stack(images).transpose(0, 3, 1, 2).astype(np.float32, order="C"))
            odds = np.exp(logits - logits.max(axis=1, keepdims=True))
            probabilities.append(odds[:, LIVE_CLASS] / odds.sum(axis=1))
        return [float(each) for each in np.mean(probabilities, axis=0)]


def surroundings(box_xyxy: Floats, size_wh: tuple[int, int]) -> list[Region]:
    """Each model's square around a face, shrunk and shifted to lie inside an image of that size.

    An oblong would be squeezed, and many more real faces refused.
    """
    x0, y0, x1, y1 = box_xyxy.tolist()
    length_px, (width, height) = math.sqrt((x1 - x0) * (y1 - y0)), size_wh
    regions = []
    for span in SPANS:
        side = min(round(length_px * span), width, height)
        left = int(min(max((x0 + x1 - side) / 2, 0), width - side))
        top = int(min(max((y0 + y1 - side) / 2, 0), height - side))
        regions.append((left, top, left + side, top + side))
    return regions


def cooling(scene_bgr: Pixels) -> Floats:
    """The (3, 3) matrix that takes a warm cast out of a scene. Under one, prints look like skin.

    It is bounded, and never warms, because the cast may be only the colour of the walls.
    """
    exposed = cv2.inRange(scene_bgr, np.zeros(3), np.full(3, OVEREXPOSED - 1.0))
    blue, _, red, _ = cv2.sumElems(cv2.copyTo(scene_bgr, exposed))
    gain = min(max(math.sqrt((red + 1) / (blue + 1)), 1), MAX_COOLING)
    return np.array([[gain, 0, 0], [0, 1, 0], [0, 0, 1 / gain]], np.float32)
