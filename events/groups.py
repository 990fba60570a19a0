"""Reading a stream through a consumer group, and trimming it behind all of them."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from redis import Redis, ResponseError

from events.history import BLOCK_MS
from events.schema import ATTENDANCE, STREAM

RECORDER = "doorpost-recorder"
CAPPED = "doorpost:alarm:capped"
CONSUMER = "doorpost"
"""All processes read under one name, so each finds what another took and did not finish."""

Entry = tuple[bytes, dict[bytes, bytes]]


@dataclass(frozen=True)
class Group:
    redis: Redis
    stream: str
    name: str
    age_s: Callable[[], float] | None = None
    """How long its reader has wanted entries. Without it, a missing group gets them all."""

    def create(self, start: str) -> None:
        """Unless it exists. `start` is "0" for all that is there, or "$" for what is new."""
        try:
            self.redis.xgroup_create(self.stream, self.name, start, mkstream=True)
        except ResponseError as error:
            if "BUSYGROUP" not in str(error):
                raise

    def read(self, count: int, *, wait: bool) -> list[Entry]:
        """What is unacknowledged, or else what is new. A deleted entry has no fields."""
        try:
            return self._read("0", count, None) or self._read(
                ">", count, BLOCK_MS if wait else None
            )
        except ResponseError as error:
            if not str(error).startswith(("NOGROUP", "UNBLOCKED")):
                raise
        self.create(self._start())
        return self._read(">", count, None)

    def acknowledge(self, entries: Sequence[Entry]) -> None:
        if entries:
            self.redis.xack(self.stream, self.name, *(entry_id for entry_id, _ in entries))

    def _start(self) -> str:
        """What workers replay into an emptied Redis is added anew, and so comes after this."""
        if self.age_s is None:
            return "0"
        seconds, microseconds = self.redis.time()  # entries are numbered by Redis's clock
        since_ms = int(1000 * (seconds + microseconds / 1e6 - self.age_s()))
        older: Any = self.redis.xrevrange(self.stream, max(since_ms - 1, 0), count=1)
        return older[0][0].decode() if older else "0"

    def _read(self, after: str, count: int, block_ms: int | None) -> list[Entry]:
        reply: Any = self.redis.xreadgroup(
            self.name, CONSUMER, {self.stream: after}, count, block_ms
        )
        return [(entry_id, fields or {}) for entry_id, fields in reply[0][1]] if reply else []


def oldest_unread_ms(redis: Redis, stream: str) -> dict[str, int | None]:
    """For each group, when the oldest entry that it has not finished was added."""
    oldest: dict[str, int | None] = {}
    with suppress(ResponseError):  # there is no stream yet
        for group in redis.xinfo_groups(stream):
            unread: Any = redis.xrange(stream, b"(" + group["last-delivered-id"], count=1)
            ids = [entry_id for entry_id, _ in unread]
            ids += [redis.xpending(stream, group["name"])["min"]] if group["pending"] else []
            times_ms = [int(entry_id.partition(b"-")[0]) for entry_id in ids if entry_id]
            oldest[group["name"].decode(errors="replace")] = min(times_ms, default=None)
    return oldest


def group_lags_s(redis: Redis) -> dict[str, float]:
    oldest = oldest_unread_ms(redis, STREAM) | oldest_unread_ms(redis, ATTENDANCE)
    return {
        name: max(round(time.time() - ms / 1000, 1), 0) if ms else 0 for name, ms in oldest.items()
    }


def trim(redis: Redis, stream: str, before_ms: int, cap: int) -> list[str]:
    """By age, but never past a group, unless the cap demands it. Returns the groups that lose."""
    unread = {name: ms for name, ms in oldest_unread_ms(redis, stream).items() if ms is not None}
    redis.xtrim(stream, minid=min([before_ms, *unread.values()]), approximate=False)
    if not redis.xtrim(stream, maxlen=cap, approximate=False):
        return []
    first: Any = redis.xrange(stream, count=1)
    return [name for name, ms in unread.items() if ms <= int(first[0][0].partition(b"-")[0])]
