"""Every choice of a training run. The defaults fine-tune a model without spoiling it."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, model_validator

Backbone = Literal[
    "iresnet18",
    "iresnet50",
    "iresnet100",
    "mobilefacenet",
    "mobilenetv1",
    "inception_resnet_v1",
    "resnet50",
]
LossKind = Literal[
    "arcface", "cosface", "sphereface", "adaface", "magface", "triplet", "triplet+ce"
]
Share = Annotated[float, Field(ge=0, le=1)]

FROM_SCRATCH: dict[str, dict[str, Any]] = {
    "loss": {"scale": 64, "centres": "learnt", "anchor": 0},
    "augment": {"poor_camera": 0.25},
    "optimiser": {"learning_rate": 1e-3, "weight_decay": 0.05, "epochs": 30, "batch_size": 128},
}
"""The defaults that differ for a backbone that has never seen a face."""


class Table(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """A table of the recipe file. It refuses unknown keys, infinities and NaN."""


class ModelRecipe(Table, frozen=True):
    """The network to train, and the weights that it starts from."""

    backbone: Backbone | None = None
    """None tunes the pack's own ONNX embedder."""
    dimensions: Literal[128, 512] = 512
    dropout: float = Field(0.2, ge=0, lt=1)
    checkpoint_file: Path | None = None
    imagenet: bool = True
    """For resnet50 without a checkpoint: start from the hub's ImageNet weights."""

    @property
    def knows_faces(self) -> bool:
        """Whether the starting weights were already trained on faces."""
        return self.backbone is None or self.checkpoint_file is not None


class LossRecipe(Table, frozen=True):
    """The loss to minimise."""

    kind: LossKind = "arcface"
    scale: float = Field(32, gt=0)
    margin: float | None = Field(None, ge=0)
    """None is the usual one for the kind."""
    margins: tuple[float, float, float] | None = None
    """In place of `margin`: m1, m2 and m3 of cos(m1 θ + m2) - m3."""
    centres: Literal["fixed", "learnt"] = "fixed"
    """Whether the classifier's centres are trained. Either way they begin at each person's mean
    embedding, if the model knows faces."""
    sample_rate: float = Field(1, gt=0, le=1)
    """The share of people whose centres take part in a step (Partial FC)."""
    mining: Literal["batch-hard", "semi-hard", "offline"] = "semi-hard"
    photos_per_person: int = Field(4, ge=2)
    """K, in the P x K batches of the triplet losses."""
    anchor: float = Field(20, ge=0)
    """The weight of a pull towards the starting model's embedding of the clean photo (1 - cos)."""


class AugmentRecipe(Table, frozen=True):
    """The share of faces that get each change."""

    flip: Share = 0.5
    colour: Share = 0.2
    grey: Share = 0.05
    affine: Share = 0.2
    blur: Share = 0.05
    occlusion: Share = 0.05
    low_resolution: Share = 0.05
    darkness: Share = 0.05
    compression: Share = 0.05
    poor_camera: Share = 0.7
    """Low resolution, darkness and compression together."""


class OptimiserRecipe(Table, frozen=True):
    """How fast and how long to train."""

    kind: Literal["adamw", "sgd"] = "adamw"
    learning_rate: float = Field(1e-4, gt=0)
    weight_decay: float = Field(0, ge=0)
    batch_size: int = Field(16, ge=4)
    """The faces in one step of each process."""
    epochs: float | None = Field(None, gt=0)
    steps: int | None = Field(None, ge=1)
    """Overrides `epochs`. With neither, training takes 250 steps."""
    warmup: Share = 0.1
    frozen_bn: bool | None = None
    """Whether batch norm keeps its statistics. None means yes for a model that knows faces."""
    mixed_precision: bool | None = None
    """None means yes on a GPU, and no on a CPU."""
    ema: float = Field(0, ge=0, lt=1)
    """The decay of a moving average of the weights, which is what gets exported. 0 is none."""
    recalibrate_bn: bool = False
    checkpoint_s: float = Field(30, ge=0)


class Recipe(Table, frozen=True):
    """The whole recipe file."""

    seed: int = Field(0, ge=0)
    device: Literal["auto", "cpu", "cuda"] = "auto"
    validation: float = Field(0.25, gt=0, lt=1)
    """The share of people who are held out."""
    int8: bool = False
    model: ModelRecipe = ModelRecipe()
    loss: LossRecipe = LossRecipe()
    augment: AugmentRecipe = AugmentRecipe()
    optimiser: OptimiserRecipe = OptimiserRecipe()

    @model_validator(mode="before")
    @classmethod
    def _defaults_from_scratch(cls, values: dict[str, Any]) -> dict[str, Any]:
        model = values.get("model")
        if not isinstance(model, dict) or "backbone" not in model or "checkpoint_file" in model:
            return values
        given = {key: values.get(key, {}) for key in FROM_SCRATCH}
        return values | {k: FROM_SCRATCH[k] | v for k, v in given.items() if isinstance(v, dict)}

    @model_validator(mode="after")
    def _check_combinations(self) -> "Recipe":
        if not self.model.knows_faces and (self.loss.anchor or self.loss.centres == "fixed"):
            raise ValueError('a new backbone needs loss.anchor = 0 and loss.centres = "learnt"')
        if self.model.backbone is None and self.model.checkpoint_file:
            raise ValueError("model.checkpoint_file needs model.backbone")
        if self.model.backbone is None and "dimensions" in self.model.model_fields_set:
            raise ValueError("model.dimensions needs model.backbone")
        if self.loss.kind == "triplet" and self.loss.margins:
            raise ValueError("loss.margins is for the softmax losses")
        if self.loss.kind == "sphereface" and (self.loss.margin or 1) < 1:
            raise ValueError("sphereface multiplies the angle, so its margin is 1 or more")
        if self.uses_triplets and self.optimiser.batch_size < 2 * self.loss.photos_per_person:
            raise ValueError("a batch must hold photos_per_person photos of at least two people")
        return self

    @property
    def uses_triplets(self) -> bool:
        return self.loss.kind.startswith("triplet")
