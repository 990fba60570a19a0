"""Where in its stream a sink begins: it gets the entries after that place.

If a clock leaves the place in doubt, the sink gets more, never less.
"""

from typing import Any

from redis import Redis

from events.consumer_groups import Position, position_of

BEGINNING: Position = (0, 0)
LAST_IN_A_MS = 2**64 - 1


def position_now(redis: Redis, stream: str) -> Position:
    """Ids run ahead of a clock that has been set back."""
    place = _before(_now_ms(redis))
    return max(place, _end(redis, stream))


def position_then(redis: Redis, unix_s: float, age_s: float) -> Position:
    """For a moment when Redis was away. Its clock may differ from ours, and either may jump."""
    return _before(min(int(1000 * unix_s), _now_ms(redis) - int(1000 * age_s)))


def group_start(redis: Redis, stream: str, place: Position) -> str:
    """What workers replay into an emptied Redis is added anew, and so comes after this."""
    if place > position_now(redis, stream):
        place = BEGINNING  # it was taken by a clock that was ahead, or the clock is now behind
    older: Any = redis.xrevrange(stream, f"{place[0]}-{place[1]}", count=1)
    return older[0][0].decode() if older else "0"


def _before(ms: int) -> Position:
    return max((ms - 1, LAST_IN_A_MS), BEGINNING)


def _now_ms(redis: Redis) -> int:
    seconds, microseconds = redis.time()
    return 1000 * seconds + microseconds // 1000


def _end(redis: Redis, stream: str) -> Position:
    last: Any = redis.xrevrange(stream, count=1)
    return position_of(last[0][0]) if last else BEGINNING
