"""Reading a stream through a consumer group, and trimming what every group has read."""

import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, takewhile
from typing import Any

from redis import Redis, ResponseError

from events.clock import TOLERANCE_S
from events.history import BLOCK_MS, pages, parsed, time_ms
from events.schema import ATTENDANCE, STREAM

RECORDER = "doorpost-recorder"
CAPPED = "doorpost:alarm:capped"
"""This key is set when the cap on a stream's length has cost a group unread entries."""

CONSUMER = "doorpost"
"""All processes read under one name, so each finds what another took and did not finish."""

Entry = tuple[bytes, dict[bytes, bytes]]
Position = tuple[int, int]
"""The two numbers of an entry's id."""


@dataclass(frozen=True)
class ConsumerGroup:
    """A Redis consumer group. It returns each entry again until that is acknowledged."""

    redis: Redis
    stream: str
    name: str

    def create(self, start: str) -> None:
        """Creates a missing group. `start` is "0" for all entries, or "$" for new ones."""
        try:
            self.redis.xgroup_create(self.stream, self.name, start, mkstream=True)
        except ResponseError as error:
            if "BUSYGROUP" not in str(error):
                raise

    def read(self, count: int, *, wait: bool) -> list[Entry]:
        """Like `read_existing`, but creates a missing group at the start of the stream."""
        try:
            return self.read_existing(count, wait=wait)
        except ResponseError as error:
            if not str(error).startswith(("NOGROUP", "UNBLOCKED")):
                raise
        self.create("0")
        return self._read(">", count, None)

    def read_existing(self, count: int, *, wait: bool) -> list[Entry]:
        """Unacknowledged entries, or else new ones. A deleted entry comes without fields."""
        return self._read("0", count, None) or self._read(">", count, BLOCK_MS if wait else None)

    def acknowledge(self, entries: Sequence[Entry]) -> None:
        if entries:
            self.redis.xack(self.stream, self.name, *(entry_id for entry_id, _ in entries))

    def _read(self, after: str, count: int, block_ms: int | None) -> list[Entry]:
        reply: Any = self.redis.xreadgroup(
            self.name, CONSUMER, {self.stream: after}, count, block_ms
        )
        return [(entry_id, fields or {}) for entry_id, fields in reply[0][1]] if reply else []


def oldest_unread(redis: Redis, stream: str) -> dict[str, bytes | None]:
    """For each group, the id of the oldest entry that it has not finished."""
    oldest: dict[str, bytes | None] = {}
    with suppress(ResponseError):  # there is no stream yet
        for group in redis.xinfo_groups(stream):
            unread: Any = redis.xrange(stream, b"(" + group["last-delivered-id"], count=1)
            ids = [entry_id for entry_id, _ in unread]
            if group["pending"]:
                ids.append(redis.xpending(stream, group["name"])["min"])
            name = group["name"].decode(errors="replace")
            oldest[name] = min(filter(None, ids), key=position_of, default=None)
    return oldest


def oldest_unread_ms(redis: Redis, stream: str) -> dict[str, int | None]:
    """For each group, the time in the id of the oldest entry that it has not finished."""
    oldest = oldest_unread(redis, stream)
    return {name: position_of(each)[0] if each else None for name, each in oldest.items()}


def group_lags_s(redis: Redis) -> dict[str, float]:
    """For each group, how long its oldest unfinished entry has been waiting."""
    lags_s: dict[str, float] = {}
    for stream in (STREAM, ATTENDANCE):
        for name, entry_id in oldest_unread(redis, stream).items():
            entries: Any = redis.xrange(stream, entry_id, count=1) if entry_id else []
            added_ms = _added_ms(entries[0]) if entries else 0
            lag_s = time.time() - added_ms / 1000 if added_ms else 0
            lags_s[name] = max(round(lag_s, 1), 0)
    return lags_s


def trim(redis: Redis, stream: str, before_ms: int, cap: int) -> list[str]:
    """Deletes the entries from before `before_ms` that all groups have read, and any over `cap`.

    Returns the groups that have lost unread entries to the cap.
    """
    unread = {
        name: position_of(each) for name, each in oldest_unread(redis, stream).items() if each
    }

    def trim_to(position: Position) -> None:
        at_ms, sequence = min([position, *unread.values()])
        redis.xtrim(stream, minid=f"{at_ms}-{sequence}", approximate=False)

    trim_to((before_ms, 0))
    entries = chain.from_iterable(pages(redis, stream))
    # An entry whose id lies in the future has escaped that trim, though its event may be old.
    old = takewhile(lambda entry: _added_ms(entry) < before_ms, entries)
    if not unread and (last_old := deque(old, maxlen=1)):
        at_ms, sequence = position_of(last_old[0][0])
        trim_to((at_ms, sequence + 1))
    if not redis.xtrim(stream, maxlen=cap, approximate=False):
        return []
    first: Any = redis.xrange(stream, count=1)
    return [name for name, position in unread.items() if position < position_of(first[0][0])]


def position_of(entry_id: bytes) -> Position:
    at_ms, _, sequence = entry_id.partition(b"-")
    return int(at_ms), int(sequence)


def _added_ms(entry: Entry) -> int:
    """When an entry was added, or 0 if that is unknown.

    Ids never go back, so they stay in the future once Redis's clock has been ahead. The event's own
    time is used then.
    """
    added_ms, now_ms = position_of(entry[0])[0], 1000 * time.time()
    if added_ms < now_ms + 1000 * TOLERANCE_S:
        return added_ms
    event = parsed(entry[1])
    # An event that is dated in the future has been published again with its true time.
    return time_ms(event) if event and time_ms(event) < now_ms + 1000 * TOLERANCE_S else 0
