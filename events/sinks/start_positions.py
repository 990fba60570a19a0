"""Where in its stream a sink starts: it gets the entries after that position.

If a wrong clock leaves the position in doubt, the sink gets more events, never fewer.
"""

from redis import Redis

from events.consumer_groups import Position, position_of
from events.history import last_id

BEGINNING: Position = (0, 0)
LAST_IN_A_MS = 2**64 - 1


def position_now(redis: Redis, stream: str) -> Position:
    """The present moment, or the last entry if its id is ahead because the clock was set back."""
    return max(_before(_now_ms(redis)), position_of(last_id(redis, stream)))


def position_then(redis: Redis, unix_s: float, age_s: float) -> Position:
    """The position of a moment at which Redis was down, given by both its time and its age.

    Redis's clock may differ from ours, and either may have jumped, so the earlier result counts.
    """
    if age_s < 0:
        return BEGINNING  # the clock went back between two runs
    return _before(min(int(1000 * unix_s), _now_ms(redis) - int(1000 * age_s)))


def group_start(redis: Redis, stream: str, position: Position) -> str:
    """The id at which to create a group: that of the last entry up to the position, if any.

    Events that workers replay into an emptied Redis get new ids, so the group reads them too.
    """
    if position > position_now(redis, stream):
        position = BEGINNING  # the clock was ahead then, or is behind now
    return last_id(redis, stream, f"{position[0]}-{position[1]}").decode()


def _before(ms: int) -> Position:
    return max((ms - 1, LAST_IN_A_MS), BEGINNING)


def _now_ms(redis: Redis) -> int:
    seconds, microseconds = redis.time()
    return 1000 * seconds + microseconds // 1000
