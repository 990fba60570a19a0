"""The messages that a worker sends to Redis through its outbox. `publish.lua` applies them."""

import hashlib
import json
from dataclasses import asdict, dataclass

from events.schema import CameraEvent, FaceEvent


@dataclass(frozen=True)
class Coverage:
    """An interval in which one worker analysed a camera, with a valid gallery, without a break."""

    camera: str
    watch_id: str
    """The id of the interval, which stays the same while its end moves on."""
    start_ms: int
    end_ms: int


@dataclass(frozen=True)
class Presence:
    """How long a face has been in view so far. It lets Redis tell one passage from two."""

    camera: str
    passage_id: str
    person_id: str | None
    first_ms: int
    last_ms: int
    box_xyxy: tuple[int, int, int, int]
    """Where the face was last seen. Two workers can compare strangers only by position."""
    gap_ms: int
    """An absence shorter than this does not end the passage."""
    watch_id: str
    is_spoof: bool = False
    """A picture of someone is a passage of its own, so that it never hides theirs."""


@dataclass(frozen=True)
class Message:
    """One row of an outbox. Its body is JSON, and its person id lets erasure find it."""

    key: str
    """A later message with the same key takes this one's place in the outbox."""
    person_id: str | None
    body: str


def fingerprint(person_id: str) -> str:
    """A hash that stands for a person's id in the names of Redis keys."""
    return hashlib.sha256(person_id.encode()).hexdigest()[:32]


def of_event(event: FaceEvent | CameraEvent, presence: Presence | None = None) -> Message:
    body = {"type": event.type, "json": event.model_dump_json(), **_presence_fields(presence)}
    return Message(f"event:{event.id}", presence.person_id if presence else None, json.dumps(body))


def of_presence(presence: Presence) -> Message:
    body = json.dumps(_presence_fields(presence))
    return Message(f"presence:{presence.passage_id}", presence.person_id, body)


def of_coverage(coverage: Coverage) -> Message:
    return Message(
        f"coverage:{coverage.watch_id}", None, json.dumps({"coverage": asdict(coverage)})
    )


def _presence_fields(presence: Presence | None) -> dict[str, object]:
    if presence is None:
        return {}
    fields = asdict(presence)
    who = fingerprint(presence.person_id) if presence.person_id else "unknown"
    return {"presence": fields | {"who": f"{who}:spoof" if presence.is_spoof else who}}
