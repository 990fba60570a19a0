"""What a person's other days say of a long stay, where no shift says anything. No I/O."""

from collections.abc import Sequence

from common.spans import Span
from common.times import DAY_MS, HOUR_MS, MINUTE_MS

NEAR_MS = 7 * DAY_MS
ORDINARY_STAY_MS = 14 * HOUR_MS
LEEWAY_MS = 90 * MINUTE_MS
HABIT_DAYS = 2


def spans_a_usual_rest(start_ms: int, end_ms: int, stays: Sequence[Span]) -> bool:
    """Whether the person is usually there at both these times of day, and away in between."""
    ordinary = [
        (start - LEEWAY_MS, end + LEEWAY_MS)
        for start, end in stays
        if end - start <= ORDINARY_STAY_MS and start_ms - NEAR_MS < start < end_ms + NEAR_MS
    ]

    def days_there(time_ms: int) -> int:
        """On how many of the other days they were there at this time of day."""
        days = {(time_ms - a) // DAY_MS for a, b in ordinary if (time_ms - a) % DAY_MS <= b - a}
        return len(days - {0})

    if min(days_there(start_ms), days_there(end_ms)) < HABIT_DAYS:
        return False
    return not all(map(days_there, range(start_ms, min(end_ms, start_ms + DAY_MS), HOUR_MS)))
