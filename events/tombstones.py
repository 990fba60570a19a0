"""Tombstones, which mark erased people without storing their ids. `publish.lua` reads them too.

A tombstone *stands* until its id is enrolled again, which *lifts* it. While it stands, it blocks
all events with that id. Once lifted, it still blocks those from before. The key of its hash is
stored with it, so it hides an id only from someone who cannot guess the id.
"""

import hashlib
import secrets
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

from redis import Redis

KEYS = "doorpost:erased:keys"
ERASED = "doorpost:erased:at"
LIFTED = "doorpost:erased:lifted"


@dataclass(frozen=True)
class Tombstone:
    """The erasure of one id."""

    mark: str
    """The key, a colon, and the hash of key and id."""
    erased_ms: int
    lifted_ms: int = 0

    @property
    def stands(self) -> bool:
        return self.lifted_ms < self.erased_ms


class Tombstones:
    """A set of tombstones. Sets merge in any order, so each store can repair the others."""

    def __init__(self, tombstones: Iterable[Tombstone] = ()) -> None:
        self._by_mark: dict[str, Tombstone] = {}
        for tombstone in tombstones:
            known = self._by_mark.get(tombstone.mark, tombstone)
            erased_ms = max(known.erased_ms, tombstone.erased_ms)
            lifted_ms = max(known.lifted_ms, tombstone.lifted_ms)
            self._by_mark[tombstone.mark] = Tombstone(tombstone.mark, erased_ms, lifted_ms)
        self._keys = sorted({mark.partition(":")[0] for mark in self._by_mark})

    @classmethod
    def load(cls, redis: Redis) -> Self:
        erased, lifted = (dict(redis.zscan_iter(key, count=10_000)) for key in (ERASED, LIFTED))
        return cls(
            Tombstone(mark.decode(errors="replace"), int(erased_ms), int(lifted.get(mark, 0)))
            for mark, erased_ms in erased.items()
        )

    def save(self, redis: Redis) -> None:
        """Merges these tombstones into those in Redis."""
        if self._by_mark:
            with redis.pipeline() as pipe:
                pipe.sadd(KEYS, *self._keys)
                pipe.zadd(ERASED, {each.mark: each.erased_ms for each in self.all()}, gt=True)
                pipe.zadd(LIFTED, {each.mark: each.lifted_ms for each in self.all()}, gt=True)
                pipe.execute()

    def all(self) -> set[Tombstone]:
        return set(self._by_mark.values())

    def of(self, person_id: str) -> list[Tombstone]:
        marks = (_mark(key, person_id) for key in self._keys)
        return [self._by_mark[mark] for mark in marks if mark in self._by_mark]

    def blocks(self, person_id: str | None, time_ms: float) -> bool:
        """Whether an event of this person, at this time, must be dropped."""
        tombstones = self.of(person_id) if person_id else []
        return any(tombstone.stands or time_ms <= tombstone.lifted_ms for tombstone in tombstones)

    def new(self, person_id: str, now_ms: int) -> Tombstone:
        """A standing tombstone for the id. It is not added to the set."""
        key = self._keys[0] if self._keys else secrets.token_hex(16)
        # The tombstone must stand even if the clock has gone back since the id was last enrolled.
        after_ms = max((tombstone.lifted_ms + 1 for tombstone in self.of(person_id)), default=0)
        return Tombstone(_mark(key, person_id), max(now_ms, after_ms))

    def stands(self, person_id: str) -> bool:
        """Whether the person was erased, and has not been enrolled again."""
        return any(tombstone.stands for tombstone in self.of(person_id))

    def erased_since(self, earlier: "Tombstones", person_id: str) -> bool:
        """Whether a store that knew only the `earlier` tombstones may hold erased data on them."""
        known = {(tombstone.mark, tombstone.erased_ms) for tombstone in earlier.of(person_id)}
        return any(s.stands or (s.mark, s.erased_ms) not in known for s in self.of(person_id))


def lift(redis: Redis, person_ids: Iterable[str], now_ms: int) -> None:
    """Lets the events of these erased ids through again, from now on."""
    tombstones = Tombstones.load(redis)
    standing = (
        each for person_id in person_ids for each in tombstones.of(person_id) if each.stands
    )
    Tombstones(replace(s, lifted_ms=max(now_ms, s.erased_ms)) for s in standing).save(redis)


def _mark(key: str, person_id: str) -> str:
    # SHA-1 is the only hash that a Redis script has. Its collisions are no threat to this use.
    return f"{key}:{hashlib.sha1((key + person_id).encode(), usedforsecurity=False).hexdigest()}"
