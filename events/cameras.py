"""The list in Redis of all cameras in any host's settings, even those that never answered."""

import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any

from pydantic import TypeAdapter, ValidationError
from redis import Redis

CAMERAS = "doorpost:cameras"


@dataclass(frozen=True)
class CameraRecord:
    """A camera, as attendance sees it."""

    camera: str
    site: str
    entrance: str
    direction: str | None
    attendance: bool
    first_ms: int
    last_ms: int
    """The camera was in some host's settings from `first_ms` to `last_ms`."""


CAMERA_RECORD = TypeAdapter(CameraRecord)
"""Parses a stored record, and ignores the fields that a later version has added."""


def register(redis: Redis, cameras: Iterable[CameraRecord]) -> None:
    """Adds or updates the cameras. A known camera keeps its `first_ms`."""
    known = {record.camera: record.first_ms for record in registered(redis)}
    for record in cameras:
        fields = asdict(record) | {"first_ms": known.get(record.camera, record.first_ms)}
        redis.hset(CAMERAS, record.camera, json.dumps(fields))


def registered(redis: Redis) -> list[CameraRecord]:
    stored: Any = redis.hvals(CAMERAS)
    cameras = []
    for text in stored:
        with suppress(ValidationError):  # a damaged record is rewritten by its worker
            cameras.append(CAMERA_RECORD.validate_json(text))
    return cameras
