"""Reading back what was published, and erasing a person from it."""

import json
import time
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from redis import Redis

from events.messages import Coverage, fingerprint
from events.publisher import ERASED
from events.schema import STREAM

PAGE = 1000
BLOCK_MS = 500
"""Must stay under the connection's socket timeout."""


class EventReader:
    """Reads the stream in order. After an error it goes on where it stopped."""

    def __init__(self, redis: Redis) -> None:
        self._redis = redis
        self._last_id = b"0-0"

    def read(self, *, wait: bool = False) -> list[tuple[bytes, dict[str, Any]]]:
        """The next page, as (entry id, event). Empty at the end of the stream."""
        block = BLOCK_MS if wait else None
        while reply := self._xread(block):
            entries = reply[0][1]
            self._last_id = entries[-1][0]
            events = [(key, event) for key, fields in entries if (event := _parsed(fields))]
            if events:
                return events
        return []

    def __iter__(self) -> Iterator[tuple[bytes, dict[str, Any]]]:
        while page := self.read():
            yield from page

    def _xread(self, block_ms: int | None) -> Any:
        return self._redis.xread({STREAM: self._last_id}, count=PAGE, block=block_ms)


def coverage(redis: Redis, camera: str) -> list[Coverage]:
    """The intervals in which a camera was analysed, by start. Those of two workers may overlap."""
    rows: Any = redis.zrange(f"doorpost:coverage:{camera}", 0, -1, withscores=True)
    intervals = []
    for member, end_ms in rows:
        start_ms, _, watch_id = member.decode().partition(":")
        intervals.append(Coverage(camera, watch_id, int(start_ms), int(end_ms)))
    return sorted(intervals, key=lambda interval: interval.start_ms)


def erase_events(redis: Redis, person_id: str) -> int:
    """Deletes a person's events, and bars those that an outbox still holds. Returns how many."""
    who = fingerprint(person_id)
    redis.hset(ERASED, who, round(time.time() * 1000))
    for key in redis.scan_iter(f"doorpost:passages:{who}:*", count=PAGE):
        redis.delete(key)
    theirs = [key for key, event in EventReader(redis) if event.get("person_id") == person_id]
    return redis.xdel(STREAM, *theirs) if theirs else 0


def _parsed(fields: dict[bytes, bytes]) -> dict[str, Any] | None:
    """None for an entry that something other than Doorpost wrote."""
    try:
        event = json.loads(fields[b"json"])
        datetime.fromisoformat(event["time"])
    except (KeyError, TypeError, ValueError):
        return None
    return dict(event)
