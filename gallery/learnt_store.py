"""Learnt templates in Redis. `store` deletes them, together with the change that calls for it.

A lesson leaves the gallery's head alone, since each new head makes a backup or an enrolment that is
under way start again. Lessons have a serial of their own instead, for replicas to follow.
"""

import struct
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from redis import Redis
from redis.client import Pipeline

from gallery.head import Model
from gallery.learning import Learnt, Lesson, taught
from gallery.store import HEAD, LESSONS, SCAN_COUNT, GalleryStore, learnt_key

SERIAL = "doorpost:gallery:lesson-serial"
FIELDS = struct.Struct("<fI?d")
"""A record is a CRC of the rest, these fields of `Learnt`, and its mean as float32."""
CRC_BYTES = 4


class LearntStore:
    """Reads and writes what has been learnt with the gallery's active model."""

    def __init__(self, redis: Redis) -> None:
        self._redis = redis

    def learn(self, lesson: Lesson) -> None:
        """Applies a lesson, unless its person or model has gone."""
        gallery, who = GalleryStore(self._redis), lesson.person_id

        def write(pipe: Pipeline) -> None:
            head, person = gallery.head(), gallery.person(who)
            if not (head and person and head.active.model_id == lesson.model_id):
                return
            [photos] = gallery.templates(head.active, person.sites[0], [who])
            before = self.of(head.active, [who]).get(who)
            if not len(photos) or (after := taught(before, lesson, photos)) is None:
                return
            serial = self.serial() + 1
            pipe.multi()
            pipe.hset(learnt_key(head.active), who, _packed(after))
            pipe.zadd(LESSONS, {who: serial})
            pipe.set(SERIAL, serial)

        # Watching the head makes a lesson and an erasure exclude each other.
        self._redis.transaction(write, HEAD, SERIAL)

    def of(self, model: Model, person_ids: Sequence[str]) -> dict[str, Learnt]:
        """What has been learnt of those among these people who have a learnt template."""
        records: Any = self._redis.hmget(learnt_key(model), person_ids) if person_ids else []
        pairs = zip(person_ids, records, strict=True)
        return {who: learnt for who, record in pairs if record and (learnt := _unpacked(record))}

    def everyone(self, model: Model) -> dict[str, Learnt]:
        records = self._redis.hscan_iter(learnt_key(model), count=SCAN_COUNT)
        return {who.decode(): learnt for who, record in records if (learnt := _unpacked(record))}

    def person_ids(self, model: Model) -> list[str]:
        keys: Any = self._redis.hkeys(learnt_key(model))
        return [key.decode() for key in keys]

    def count(self, model: Model) -> int:
        return self._redis.hlen(learnt_key(model))

    def serial(self) -> int:
        return int(self._redis.get(SERIAL) or 0)

    def taught_after(self, serial: int) -> list[str]:
        members: Any = self._redis.zrangebyscore(LESSONS, serial + 1, "+inf")
        return [member.decode() for member in members]


def _packed(learnt: Learnt) -> bytes:
    fields = learnt.photo_score, learnt.passages, learnt.is_proven, learnt.learnt_s
    body = FIELDS.pack(*fields) + learnt.mean.astype("<f4").tobytes()
    return _crc(body) + body


def _unpacked(record: bytes) -> Learnt | None:
    """None for a damaged record, which needs no alarm: the person's next lesson replaces it."""
    crc, body = record[:CRC_BYTES], record[CRC_BYTES:]
    if not body or crc != _crc(body):
        return None
    return Learnt(np.frombuffer(body, "<f4", offset=FIELDS.size), *FIELDS.unpack_from(body))


def _crc(body: bytes) -> bytes:
    return zlib.crc32(body).to_bytes(CRC_BYTES, "little")
