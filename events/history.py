"""Reading published events and coverage from Redis, and erasing a person's events."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, Field
from redis import Redis

from events.hints import hinted_id
from events.messages import Coverage, fingerprint
from events.schema import ATTENDANCE, STREAM

COVERAGE = "doorpost:coverage:{camera}"
NAMED_TYPES = ("recognized", "spoof")
PAGE = 1000
BLOCK_MS = 500
"""How long a read waits for new entries. It must stay under the connection's socket timeout."""


def _with_offset(text: str) -> str:
    moment = datetime.fromisoformat(text)
    if (
        moment.tzinfo is None
        or not 1971 < moment.year < 8999
        or not re.fullmatch(r"[\w:.+-]+", text)
    ):
        raise ValueError
    return text


Word = Annotated[str, Field(pattern=r"^[A-Za-z0-9_.:-]{1,100}$")]
Name = Annotated[str, Field(pattern=r"^[^\x00]{1,200}$")]


class _Hint(BaseModel):
    person_id: Name


class _RequiredFields(BaseModel):
    """The fields of an event that the recorder and the sinks rely on."""

    id: Word
    type: Word
    time: Annotated[str, AfterValidator(_with_offset)]
    camera: Name | None = None
    site: Name | None = None
    person_id: Name | None = None
    nearest: _Hint | None = None
    direction: Literal["in", "out"] | None = None
    access: Word | None = None


class EventReader:
    """Reads the stream in order. After an error it goes on where it stopped."""

    def __init__(self, redis: Redis) -> None:
        self._redis = redis
        self._last_id = b"0-0"

    def skip_to(self, entry_id: str | None) -> str:
        """Goes on after that entry, or for None after the last one. Returns the id skipped to."""
        end = last_id(self._redis, STREAM)
        self._last_id = entry_id.encode() if entry_id else end
        return self._last_id.decode()

    def read(self, *, wait: bool = False) -> list[tuple[bytes, dict[str, Any]]]:
        """The next page, as (entry id, event). Empty at the end of the stream."""
        block = BLOCK_MS if wait else None
        while reply := self._xread(block):
            entries = reply[0][1]
            self._last_id = entries[-1][0]
            events = [(key, event) for key, fields in entries if (event := parsed(fields))]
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
    rows: Any = redis.zrange(COVERAGE.format(camera=camera), 0, -1, withscores=True)
    intervals = []
    for member, end_ms in rows:
        with suppress(ValueError):  # a damaged interval counts as no coverage
            start_ms, _, watch_id = member.decode().partition(":")
            intervals.append(Coverage(camera, watch_id, int(start_ms), int(end_ms)))
    return sorted(intervals, key=lambda interval: interval.start_ms)


def erase_events(
    redis: Redis, person_id: str, keep: Callable[[list[tuple[dict[str, Any], str]]], object]
) -> int:
    """Deletes a person's entries from the streams, also malformed ones. Returns how many.

    An entry cannot be edited, so one that hints at them goes too. `keep` gets those events first,
    each parsed and as its JSON.
    """
    for key in redis.scan_iter(f"doorpost:passages:{fingerprint(person_id)}:*", count=PAGE):
        redis.delete(key)
    count = 0
    for stream in (STREAM, ATTENDANCE):
        for page in pages(redis, stream):
            theirs = {key: fields for key, fields in page if _is_about(fields, person_id)}
            hinting = [
                (event, fields[b"json"].decode())
                for fields in theirs.values()
                if (event := parsed(fields)) and hinted_id(event) == person_id
            ]
            if hinting:
                keep(hinting)
            count += redis.xdel(stream, *theirs) if theirs else 0
    return count


def last_id(redis: Redis, stream: str, up_to: str = "+") -> bytes:
    """The id of a stream's last entry, or of the last one up to an id. "0-0" if there is none."""
    last: Any = redis.xrevrange(stream, up_to, count=1)
    return last[0][0] if last else b"0-0"


def pages(redis: Redis, stream: str) -> Iterator[list[tuple[bytes, dict[bytes, bytes]]]]:
    """All entries of a stream, oldest first, a page at a time."""
    page: Any = redis.xrange(stream, count=PAGE)
    while page:
        yield page
        page = redis.xrange(stream, b"(" + page[-1][0], count=PAGE)


def parsed(fields: dict[bytes, bytes]) -> dict[str, Any] | None:
    """The event in a stream entry, or None if it is malformed. Unknown types of event pass."""
    try:
        _RequiredFields.model_validate_json(fields[b"json"])
        event: dict[str, Any] = json.loads(fields[b"json"])
    except (KeyError, ValueError):
        return None
    if event["type"] in NAMED_TYPES and not (event.get("person_id") and event.get("camera")):
        return None
    return event


def time_ms(event: dict[str, Any]) -> int:
    return round(datetime.fromisoformat(event["time"]).timestamp() * 1000)


def mention_of(person_id: str) -> str:
    """The text that shows a malformed entry to be about this person.

    A short id must be in quotes, since it would also turn up inside any time or number.
    """
    return person_id if len(person_id) > 6 else f'"{person_id}"'


def _is_about(fields: dict[bytes, bytes], person_id: str) -> bool:
    content = b"".join(fields.values())
    if person_id.encode() not in content and b"\\" not in content:  # JSON may escape any letter
        return False
    if event := parsed(fields):
        return person_id in (event.get("person_id"), hinted_id(event))
    return any(mention_of(person_id).encode() in value for value in fields.values())
