"""Scenes: how sure a camera must be before it gives a name."""

from dataclasses import dataclass, replace
from typing import Literal, Self

from pydantic import BaseModel, Field, model_validator

from engine.faces.quality import Limits
from engine.packs.impostor_curve import ImpostorCurve
from gallery.thresholds import FALSE_MATCH_RATE, MIN_GALLERY
from stream.capture.sampling import CALM_INTERVAL_S

DEFAULT_SCENE = "attendance"


@dataclass(frozen=True)
class Scene:
    name: str
    false_match_rate: float
    min_gallery: int
    votes: int
    window_s: float
    min_face_px: int
    max_turn_deg: float
    margin: float = 0.04
    passage_gap_s: float = 10
    threshold: float | None = None

    @property
    def limits(self) -> Limits:
        return Limits(self.min_face_px, self.max_turn_deg)

    def comparison_rate(self, templates: int) -> float:
        """The rate at which each single comparison may err, when a face meets every template.

        Strangers filmed by one poor camera look more alike than the impostor curve says, so a
        small gallery counts as one of `min_gallery`.
        """
        return self.false_match_rate / max(templates, self.min_gallery)

    def threshold_for(
        self, curve: ImpostorCurve, templates: int, round_number: int = 1, shift: float = 0
    ) -> float:
        """The threshold for a face's first round of attempts, or a later one.

        Round n gets 1/n² of the rate. That sum is finite, so a stranger cannot win a name by
        standing there for long enough.

        `shift` is how much higher than the curve a camera's strangers were measured to score.
        `min_gallery` is a guess at the same thing, so the stricter of the two counts.
        """
        rate = self.comparison_rate(templates)
        first = curve.score_at(rate)
        rise = curve.score_at(rate / round_number**2) - first
        if self.threshold is not None:
            return self.threshold + rise
        measured = curve.score_at(self.false_match_rate / max(templates, 1)) + shift
        return max(first, measured) + rise

    def extrapolated(self, curve: ImpostorCurve, templates: int) -> bool:
        return self.threshold is None and self.comparison_rate(templates) < curve.supported_rate


BUILT_IN = {
    "attendance": Scene(
        "attendance", FALSE_MATCH_RATE, MIN_GALLERY, 3, window_s=2, min_face_px=32, max_turn_deg=35
    ),
    "access": Scene("access", 1e-4, 1000, 3, window_s=1.5, min_face_px=48, max_turn_deg=25),
}


class SceneSettings(BaseModel, frozen=True, extra="forbid"):
    """A `[scenes.NAME]` table. What it leaves out comes from its base."""

    base: Literal["attendance", "access"] | None = None
    false_match_rate: float | None = Field(None, ge=1e-9, le=0.1)
    threshold: float | None = Field(None, gt=0, lt=1)
    min_gallery: int | None = Field(None, ge=1)
    votes: int | None = Field(None, ge=1, le=10)
    window_s: float | None = Field(None, gt=0, le=30)
    margin: float | None = Field(None, ge=0, lt=1)
    min_face_px: int | None = Field(None, ge=16, le=1000)
    max_turn_deg: float | None = Field(None, ge=10, le=90)
    passage_gap_s: float | None = Field(None, ge=3, le=3600)

    @model_validator(mode="after")
    def _one_aim(self) -> Self:
        if self.threshold and self.false_match_rate:
            raise ValueError("set false_match_rate or threshold, not both")
        return self

    def resolve(self, name: str) -> Scene:
        base = BUILT_IN[self.base or (name if name in BUILT_IN else DEFAULT_SCENE)]
        scene = replace(base, name=name, **self.model_dump(exclude={"base"}, exclude_none=True))
        if (needed_s := round((scene.votes - 1) * CALM_INTERVAL_S, 1)) > scene.window_s:
            raise ValueError(f"{scene.votes} votes need a window_s of {needed_s} or more")
        return scene
