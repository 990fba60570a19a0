"""Door views of people who have agreed to it, kept for a while, to train and compare models on."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from pydantic import BaseModel, Field
from redis import Redis
from redis.client import Pipeline

from common.times import DAY_S, MINUTE_MS
from gallery.photos import StoredPhoto

if TYPE_CHECKING:
    from engine.faces.views import View

AGREED = "doorpost:collection:agreed"
INDEX = "doorpost:collection:index:{person_id}"
COOLDOWN = "doorpost:collection:resting:{person_id}"
VIEW = "doorpost:collection:view:{view_id}"


class CollectionSettings(BaseModel, frozen=True, extra="forbid"):
    """Whether views are collected, and how many are kept for how long."""

    enabled: bool = False
    keep_days: float = Field(30, gt=0, le=365)
    per_person: int = Field(40, ge=1, le=500)
    interval_min: float = Field(60, gt=0)
    """The least time between one person's collected passages, so that their views differ."""


@dataclass(frozen=True)
class CollectedView:
    """A stored face from a camera, with where and when it was seen."""

    photo: StoredPhoto
    camera: str
    time_s: float


class CollectedViews:
    """The collected views in Redis, and the list of people who have agreed to that."""

    def __init__(self, redis: Redis) -> None:
        self._redis = redis

    def agreed(self) -> list[str]:
        members: Any = self._redis.smembers(AGREED)
        return sorted(member.decode() for member in members)

    def allow(self, person_id: str) -> None:
        self._redis.sadd(AGREED, person_id)

    def withdraw(self, person_id: str) -> int:
        """Ends the agreement and deletes the views. Returns how many there were."""
        count = len(self.views(person_id))
        index, cooldown = (key.format(person_id=person_id) for key in (INDEX, COOLDOWN))

        # In one step, since `expire` would never find the views of someone who has not agreed.
        def delete(pipe: Pipeline) -> None:
            views = [VIEW.format(view_id=each) for each in self._ids(person_id)]
            pipe.multi()
            pipe.srem(AGREED, person_id)
            pipe.delete(index, cooldown, *views)

        self._redis.transaction(delete, index)
        return count

    def views(self, person_id: str) -> list[CollectedView]:
        """The person's views that have not expired, newest first."""
        found = []
        for view_id in self._ids(person_id):
            fields: Any = self._redis.hgetall(VIEW.format(view_id=view_id))
            if fields and not _has_expired(fields[b"time"], fields.get(b"until"), time.time()):
                photo = StoredPhoto(view_id, fields[b"jpeg"], fields[b"landmarks"])
                found.append(
                    CollectedView(photo, fields[b"camera"].decode(), float(fields[b"time"]))
                )
        return found

    def add(
        self, person_id: str, camera: str, views: Sequence["View"], settings: CollectionSettings
    ) -> None:
        """Stores one passage's views, if the person has agreed and `interval_min` has passed."""
        index, cooldown = (key.format(person_id=person_id) for key in (INDEX, COOLDOWN))
        times = {"time": time.time(), "until": time.time() + settings.keep_days * DAY_S}

        def write(pipe: Pipeline) -> None:
            if not pipe.sismember(AGREED, person_id) or pipe.exists(cooldown):
                return
            photos = [StoredPhoto.of(uuid4().hex[:16], view) for view in views]
            ids = [photo.photo_id for photo in photos] + self._ids(person_id)
            pipe.multi()
            for photo in photos:
                key = VIEW.format(view_id=photo.photo_id)
                fields: Any = {"jpeg": photo.cutout_jpeg, "landmarks": photo.landmarks}
                pipe.hset(key, mapping=fields | {"camera": camera} | times)
            for view_id in ids[settings.per_person :]:
                pipe.delete(VIEW.format(view_id=view_id))
            pipe.delete(index)
            pipe.rpush(index, *ids[: settings.per_person])
            pipe.set(cooldown, "", px=round(settings.interval_min * MINUTE_MS))

        # Watching the agreement makes a withdrawal and a write exclude each other.
        self._redis.transaction(write, AGREED, index, cooldown)

    def expire(self, now_s: float) -> int:
        """Deletes the expired views, and returns how many there were.

        Redis's own expiry is not used, because it would follow a clock that has jumped.
        """
        due = []
        for person_id in self.agreed():
            for view_id in self._ids(person_id):
                key = VIEW.format(view_id=view_id)
                times: Any = self._redis.hmget(key, "time", "until")
                if any(times) and _has_expired(times[0], times[1], now_s):
                    due.append(key)
        return self._redis.delete(*due) if due else 0

    def _ids(self, person_id: str) -> list[str]:
        ids: Any = self._redis.lrange(INDEX.format(person_id=person_id), 0, -1)
        return [each.decode() for each in ids]


def _has_expired(taken: bytes, until: bytes | None, now_s: float) -> bool:
    """A view dated over a day ahead counts as expired too, or it would be kept for too long.

    A view with no `until` has an expiry on its Redis key instead.
    """
    return not float(taken) - DAY_S < now_s < float(until or "inf")
