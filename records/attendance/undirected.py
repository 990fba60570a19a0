"""Finding the stays among sightings at doors that are used both ways. No I/O.

Of all ways to cut the sightings into stays, this takes the least surprising one. Surprise is
counted in hours: each stay costs some, so does each hour beyond the scheduled work or a usual long
day, and a sighting without a partner costs most. So no hour of the day is special.
"""

from collections.abc import Iterator, Sequence

from common.spans import overlap
from common.times import HOUR_MS, MINUTE_MS
from records.attendance.passages import Passage
from records.attendance.work import Work
from records.roster.schedule import MARGIN_MS

SHORTEST_STAY_MS = 30 * MINUTE_MS
"""Closer sightings may be of someone who only lingered at the door."""

LONG_DAY_MS = 10 * HOUR_MS
STAY_COST_MS = 4 * HOUR_MS
"""So a call-out that would lengthen a stay by more than this is a stay of its own."""

LONE_COST_MS = 11 * HOUR_MS
"""Less than it costs to join a lone sighting to the next day's stay."""

EDGE_MS = 30 * MINUTE_MS
"""A sighting this near the start or the end of a shift is at its edge."""

NIGHT_MS = 6 * HOUR_MS
NEXT_DAY_MS = 20 * HOUR_MS


def cut_into_stays(sightings: Sequence[Passage], work: Work) -> Iterator[Sequence[Passage]]:
    """The sightings of each stay. Only the first may be an entry, and only the last an exit."""
    times_ms = [each.time_ms for each in sightings]
    groups, first = [], 0
    for n in range(1, len(times_ms) + 1):
        inside = n < len(times_ms) and _was_inside(times_ms, n, work)
        if not inside:
            groups.append((first, n))
            first = n
        if inside is False:
            yield from (sightings[a:b] for a, b in _cheapest(groups, times_ms, work))
            groups = []


def excess_ms(start_ms: int, end_ms: int, work: Work) -> int:
    """By how much a stay is longer than its scheduled work, or else than a usual long day."""
    duration_ms = end_ms - start_ms
    scheduled_ms = work.overlap_ms(start_ms, end_ms) if work.parts else 0
    is_scheduled = scheduled_ms > min(MARGIN_MS, duration_ms // 2)
    return max(duration_ms - (scheduled_ms if is_scheduled else LONG_DAY_MS), 0)


def _was_inside(times_ms: Sequence[int], n: int, work: Work) -> bool | None:
    """Whether the person stayed between sighting `n` and the one before. None leaves it open."""
    start_ms, end_ms = times_ms[n - 1], times_ms[n]
    gap_ms = end_ms - start_ms
    if gap_ms < SHORTEST_STAY_MS:
        return True
    if work.parts and (inside := _by_the_schedule(start_ms, end_ms, work)) is not None:
        return inside
    if gap_ms > NEXT_DAY_MS:
        # A camera that sees only arrivals gives one sighting a day. A true stay has longer rests.
        around = (m for m in (n - 1, n + 1) if 0 < m < len(times_ms))
        if any(2 * (times_ms[m] - times_ms[m - 1]) < 3 * gap_ms for m in around):
            return False
    return None


def _by_the_schedule(start_ms: int, end_ms: int, work: Work) -> bool | None:
    """As `_was_inside`, where the scheduled work leaves no doubt."""
    parts = work.within(start_ms - EDGE_MS, end_ms + EDGE_MS)
    scheduled_ms = overlap([part[:2] for part in parts], start_ms, end_ms)
    other_ms = end_ms - start_ms - scheduled_ms
    if other_ms < SHORTEST_STAY_MS:
        return True
    # Whoever passed the door as their shift ended, and not again for hours, went home.
    if parts and scheduled_ms <= EDGE_MS and other_ms > NIGHT_MS:
        return False
    for before, after in work.rests(start_ms, end_ms):
        is_rest = after.start_ms - before.end_ms >= SHORTEST_STAY_MS
        if is_rest and start_ms < (before.end_ms + after.start_ms) // 2 < end_ms:
            return False
    return True if other_ms <= min(scheduled_ms, STAY_COST_MS) else None


def _cheapest(
    groups: Sequence[tuple[int, int]], times_ms: Sequence[int], work: Work
) -> Sequence[tuple[int, int]]:
    """Joins neighbouring groups, each a range of sightings, into the stays that cost least."""
    if len(groups) == 1:
        return groups
    costs: list[float] = [0]
    begins = []
    for last, (_, stop) in enumerate(groups):
        end_ms, least, begin = times_ms[stop - 1], float("inf"), last
        for first in range(last, -1, -1):
            start_ms = times_ms[groups[first][0]]
            cost: float = LONE_COST_MS
            if end_ms - start_ms >= SHORTEST_STAY_MS:
                beyond_ms = excess_ms(start_ms, end_ms, work)
                # Of two cuts that cost the same, the one through the longer gap wins.
                cost = STAY_COST_MS + beyond_ms + (end_ms - start_ms) / 100
                if beyond_ms > STAY_COST_MS and (stop - groups[first][0]) % 2:
                    cost += STAY_COST_MS  # an odd number lacks a passage, however it is cut
            if costs[first] + cost < least:
                least, begin = costs[first] + cost, first
            if cost > 2 * LONE_COST_MS:
                break
        costs.append(least)
        begins.append(begin)
    stays, last = [], len(groups) - 1
    while last >= 0:
        stays.append((groups[begins[last]][0], groups[last][1]))
        last = begins[last] - 1
    return stays[::-1]
