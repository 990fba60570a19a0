"""Scenes: how sure a camera must be before it gives a name."""

from dataclasses import dataclass, field, replace
from typing import Literal, Self

from pydantic import BaseModel, Field, model_validator

from engine.faces.quality import Limits
from gallery.thresholds import ThresholdRule

DEFAULT_SCENE = "attendance"
NORMAL_INTERVAL_S = 0.2
"""The usual time between analysed frames. A scene's window must hold its votes at this rate."""


@dataclass(frozen=True)
class Scene(ThresholdRule):
    """The rules for naming a face at one kind of camera. docs/scenes.md explains each."""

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
    liveness: bool = True
    rest: bool = field(default=True, repr=False)
    """Hosts need not agree on it, so it stays out of the text whose digest they compare."""

    @property
    def limits(self) -> Limits:
        return Limits(self.min_face_px, self.max_turn_deg)


BUILT_IN = {
    "attendance": Scene("attendance", 1e-3, 200, 3, window_s=2, min_face_px=32, max_turn_deg=35),
    "access": Scene(
        "access", 1e-4, 1000, 3, window_s=1.5, min_face_px=48, max_turn_deg=25, rest=False
    ),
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
    liveness: bool | None = None
    rest: bool | None = None

    @model_validator(mode="after")
    def _rate_or_threshold(self) -> Self:
        if self.threshold and self.false_match_rate:
            raise ValueError("set false_match_rate or threshold, not both")
        return self

    def resolve(self, name: str) -> Scene:
        base = BUILT_IN[self.base or (name if name in BUILT_IN else DEFAULT_SCENE)]
        scene = replace(base, name=name, **self.model_dump(exclude={"base"}, exclude_none=True))
        if (needed_s := round((scene.votes - 1) * NORMAL_INTERVAL_S, 1)) > scene.window_s:
            raise ValueError(f"{scene.votes} votes need a window_s of {needed_s} or more")
        return scene
