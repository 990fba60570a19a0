"""Who has been erased, without their ids. `publish.lua` reads these too.

A tombstone bars all of a person's events until the id is enrolled again, and after that those from
before. Its key is stored with it, so it hides an id only from someone who cannot guess it.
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
    mark: str
    """The key, a colon, and the hash of key and id."""
    erased_ms: int
    lifted_ms: int = 0

    @property
    def stands(self) -> bool:
        return self.lifted_ms < self.erased_ms


class Tombstones:
    """Copies merge in any order, so Redis, SQL and a backup can each mend the others."""

    def __init__(self, stones: Iterable[Tombstone] = ()) -> None:
        self._stones: dict[str, Tombstone] = {}
        for stone in stones:
            known = self._stones.get(stone.mark, stone)
            times_ms = max(known.erased_ms, stone.erased_ms), max(known.lifted_ms, stone.lifted_ms)
            self._stones[stone.mark] = Tombstone(stone.mark, *times_ms)
        self._keys = sorted({mark.partition(":")[0] for mark in self._stones})

    @classmethod
    def load(cls, redis: Redis) -> Self:
        erased, lifted = (dict(redis.zscan_iter(key, count=10_000)) for key in (ERASED, LIFTED))
        return cls(
            Tombstone(m.decode(errors="replace"), int(at), int(lifted.get(m, 0)))
            for m, at in erased.items()
        )

    def save(self, redis: Redis) -> None:
        if self._stones:
            with redis.pipeline() as pipe:
                pipe.sadd(KEYS, *self._keys)
                pipe.zadd(ERASED, {each.mark: each.erased_ms for each in self.all()}, gt=True)
                pipe.zadd(LIFTED, {each.mark: each.lifted_ms for each in self.all()}, gt=True)
                pipe.execute()

    def all(self) -> set[Tombstone]:
        return set(self._stones.values())

    def of(self, person_id: str) -> list[Tombstone]:
        marks = (_mark(key, person_id) for key in self._keys)
        return [self._stones[mark] for mark in marks if mark in self._stones]

    def bars(self, person_id: str | None, time_ms: float) -> bool:
        stones = self.of(person_id) if person_id else []
        return any(stone.stands or time_ms <= stone.lifted_ms for stone in stones)

    def new(self, person_id: str, now_ms: int) -> Tombstone:
        key = self._keys[0] if self._keys else secrets.token_hex(16)
        # It must stand even if the clock has gone back since the id was last enrolled.
        after_ms = max((stone.lifted_ms + 1 for stone in self.of(person_id)), default=0)
        return Tombstone(_mark(key, person_id), max(now_ms, after_ms))

    def stands(self, person_id: str) -> bool:
        """They were erased, and have not been enrolled again."""
        return any(stone.stands for stone in self.of(person_id))

    def erased_since(self, earlier: "Tombstones", person_id: str) -> bool:
        """Whether a copy that holds only the earlier tombstones has outdated data on them."""
        known = {(stone.mark, stone.erased_ms) for stone in earlier.of(person_id)}
        return any(s.stands or (s.mark, s.erased_ms) not in known for s in self.of(person_id))


def lift(redis: Redis, person_ids: Iterable[str], now_ms: int) -> None:
    """Lets the events of ids that were erased through again, from now on."""
    stones = Tombstones.load(redis)
    standing = (stone for each in person_ids for stone in stones.of(each) if stone.stands)
    Tombstones(replace(s, lifted_ms=max(now_ms, s.erased_ms)) for s in standing).save(redis)


def _mark(key: str, person_id: str) -> str:
    # SHA-1 is the only hash that a Redis script has. Its collisions are no threat to this use.
    return f"{key}:{hashlib.sha1((key + person_id).encode(), usedforsecurity=False).hexdigest()}"
