"""What a person's last two weeks say of a long stay, where no shift says anything. No I/O."""

from collections.abc import Sequence

from common.spans import Span
from common.times import DAY_MS, HOUR_MS, MINUTE_MS
from records.attendance.passages import Passage
from records.attendance.undirected import NEXT_DAY_MS

NEAR_MS = 14 * DAY_MS
ORDINARY_STAY_MS = 14 * HOUR_MS
LEEWAY_MS = 90 * MINUTE_MS
HABIT_DAYS = 2


def spans_a_usual_rest(before: Passage, after: Passage, stays: Sequence[Span]) -> bool:
    """Whether the person is usually there at the times of both passages, and away in between."""
    start_ms, end_ms = before.time_ms, after.time_ms
    # Directions that pair up within a day are more likely to be right.
    is_plausible = before.direction and after.direction and end_ms - start_ms < NEXT_DAY_MS
    leeway_ms = LEEWAY_MS if is_plausible else 2 * LEEWAY_MS
    ordinary = [
        (start - leeway_ms, end + leeway_ms)
        for start, end in stays
        if end - start <= ORDINARY_STAY_MS and start_ms - NEAR_MS < start < start_ms
    ]

    def days_there(time_ms: int) -> int:
        """On how many of the other days they were there at this time of day."""
        days = {(time_ms - a) // DAY_MS for a, b in ordinary if (time_ms - a) % DAY_MS <= b - a}
        return len(days - {0})

    usual = min(days_there(start_ms), days_there(end_ms))
    hours_ms = range(start_ms, min(end_ms, start_ms + DAY_MS), HOUR_MS)
    return usual >= HABIT_DAYS and 2 * min(map(days_there, hours_ms)) < usual
