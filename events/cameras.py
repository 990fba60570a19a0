"""The cameras that hosts have been told to watch, whether or not they ever answered."""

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
    """It was in some host's settings from the one time to the other."""


CAMERA_RECORD = TypeAdapter(CameraRecord)
"""It passes over the fields of a later version."""


def register(redis: Redis, posts: Iterable[CameraRecord]) -> None:
    known = {post.camera: post.first_ms for post in registered(redis)}
    for post in posts:
        fields = asdict(post) | {"first_ms": known.get(post.camera, post.first_ms)}
        redis.hset(CAMERAS, post.camera, json.dumps(fields))


def registered(redis: Redis) -> list[CameraRecord]:
    records: Any = redis.hvals(CAMERAS)
    posts = []
    for record in records:
        with suppress(ValidationError):  # its worker writes a damaged one anew
            posts.append(CAMERA_RECORD.validate_json(record))
    return posts
