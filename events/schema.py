"""The events that consumers read. Fields and types may be added, never changed."""

from datetime import timedelta
from typing import Annotated, Any, Literal
from uuid import UUID, uuid4

from pydantic import AwareDatetime, BaseModel, Field, PlainSerializer, TypeAdapter, WithJsonSchema

from common.times import iso_utc

STREAM = "doorpost:events"
ATTENDANCE = "doorpost:attendance"
ACTIONABLE_FOR = timedelta(seconds=5)


Time = Annotated[
    AwareDatetime,
    PlainSerializer(iso_utc, when_used="json"),
    WithJsonSchema({"type": "string", "format": "date-time"}),
]


class BaseEvent(BaseModel, frozen=True, use_attribute_docstrings=True):
    id: UUID = Field(default_factory=uuid4)
    """The same through every retry and replay."""
    type: str
    time: Time
    """When the frame was captured, or when the camera came or went."""
    camera: str
    site: str
    redated_from: Time | None = Field(None, exclude_if=lambda value: value is None)
    """The wrong time with which this id was published before the host's clock was set."""


class CameraEvent(BaseEvent, frozen=True):
    """A camera began to deliver frames, or stopped."""

    type: Literal["camera_up", "camera_down"]
    reason: str


class Nearest(BaseModel, frozen=True):
    """The enrolled person whom an unknown face just failed to match."""

    person_id: str
    score: float


class FaceEvent(BaseEvent, frozen=True):
    """One passage of one face. A `spoof` is a face that was judged to be a picture."""

    type: Literal["recognized", "unknown", "spoof"]
    actionable_until: Time
    """Open a door or sound an alarm only before this. Record the event however late it is."""
    scene: str
    direction: Literal["in", "out"] | None
    """The camera's setting; null for a door used both ways."""
    person_id: str | None
    """Null for an unknown face. For a `spoof`, the person whom the picture showed."""
    score: float
    """The cosine to the most similar person: of the votes' mean, or of an unknown's last view.
    Against a learnt template, it is less what such templates add to the scores of strangers."""
    threshold: float
    votes: int
    """How many views agreed on the name; 0 for an unknown face."""
    box: tuple[int, int, int, int]
    """Left, top, right and bottom of the face, in pixels of the frame as the camera sent it."""
    model: str
    liveness: Literal["live", "unchecked", "spoof"] = "unchecked"
    """`unchecked` if the face is unknown, or the check is off or cannot judge the picture."""
    nearest: Nearest | None = Field(None, exclude_if=lambda value: value is None)
    """On an `unknown` whose score fell just short. It is a hint for a review, and never a name."""
    access: Literal["allowed", "denied"] | None = Field(
        None, exclude_if=lambda value: value is None
    )
    """A verdict for the log, from a camera with access rules. Withheld if the gallery is stale."""
    access_reason: str | None = Field(None, exclude_if=lambda value: value is None)
    offset_s: float | None = Field(None, exclude_if=lambda value: value is None)
    """From `scan` only: the frame's position in the file."""


Event = Annotated[FaceEvent | CameraEvent, Field(discriminator="type")]


def json_schema() -> dict[str, Any]:
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Doorpost event",
        **TypeAdapter(Event).json_schema(mode="serialization"),
    }
