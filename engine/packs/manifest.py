"""What a pack's `manifest.json` states about its two networks."""

import hashlib
from typing import Annotated, Literal

from pydantic import BaseModel, Field, PositiveFloat, PositiveInt

from engine.packs.impostor_curve import ImpostorCurve

ALIGNMENT_VERSION = 1
"""Raise it when `faces.alignment` changes its output: stored templates then no longer fit."""

DetectorKind = Literal["yunet", "scrfd"]
PACK_NAME = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$"


class HubFile(BaseModel, frozen=True, extra="forbid"):
    """Where a file lies on Hugging Face."""

    repository: str
    revision: str
    path: str


class Weights(BaseModel, frozen=True, extra="forbid"):
    """One file of a pack. Without `hub`, it cannot be downloaded."""

    file: Annotated[str, Field(pattern=r"^[^/\\]+$")]
    sha256: Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
    licence: str
    hub: HubFile | None = None


class DetectorWeights(Weights, frozen=True):
    """The detector's file, and its architecture."""

    kind: DetectorKind


class Preprocessing(BaseModel, frozen=True, extra="forbid"):
    """The network's input is (pixel - mean) / std, for pixels of 0-255 in `channels` order."""

    channels: Literal["rgb", "bgr"]
    mean: tuple[float, float, float]
    std: tuple[PositiveFloat, PositiveFloat, PositiveFloat]


class EmbedderWeights(Weights, frozen=True):
    """The embedder's file, with the input that it needs and the length of its vectors."""

    dimensions: PositiveInt
    preprocessing: Preprocessing


class Manifest(BaseModel, frozen=True, extra="forbid"):
    """The description of a pack: its two files, its calibration and its terms of use."""

    format: Literal[1] = 1
    name: Annotated[str, Field(pattern=PACK_NAME)]
    detector: DetectorWeights
    embedder: EmbedderWeights
    calibration: ImpostorCurve | None = None
    restriction: str | None = None
    """Terms that an operator must accept before the pack is used."""

    @property
    def edition(self) -> str:
        """A hash of the whole manifest. Unlike `model_id`, it changes with a new calibration."""
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:16]

    @property
    def model_id(self) -> str:
        """Names the vector space. Vectors of different model ids are never compared."""
        steps = self.embedder.preprocessing
        recipe = (self.embedder.sha256, steps.channels, steps.mean, steps.std, ALIGNMENT_VERSION)
        return f"{self.name}-{hashlib.sha256(repr(recipe).encode()).hexdigest()[:8]}"
