"""Building one person's stays from their passages, and giving each stay to a day. No I/O."""

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from common.spans import Span
from records.attendance.habits import spans_a_usual_rest
from records.attendance.passages import REPEAT_MS, Passage, without_repeats
from records.attendance.undirected import LONG_DAY_MS, SHORTEST_STAY_MS, cut_into_stays
from records.attendance.work import SPELL_GAP_MS, Part, Work
from records.roster.schedule import MARGIN_MS


class Stay(NamedTuple):
    """Time inside, from the first of its passages to the last. Its entry or exit may be missing."""

    start_ms: int
    end_ms: int
    entry: Passage | None
    exit: Passage | None
    passages: Sequence[Passage]
    known_ms: int
    """The part of its time that rests on no estimate."""
    reach: Span
    """Its time, and some more on the side where a passage is missing."""


def stays_of(passages: Sequence[Passage], work: Work, now_ms: int) -> list[Stay]:
    """The stays, in order of time. Each passage that repeats no other is in at most one."""
    passages = without_repeats(passages)
    cuts_ms: set[int] = set()
    stays = _paired(passages, work, now_ms, cuts_ms)
    while more_ms := {*_usual_rests(stays, work)}:  # a cut frees sightings, which pair up anew
        cuts_ms |= more_ms
        stays = _paired(passages, work, now_ms, cuts_ms)
    return [stay for n, stay in enumerate(stays) if stay.known_ms or not _is_stray(stays, n)]


def by_day(stays: Sequence[Stay], work: Work) -> dict[int, list[Stay]]:
    """The stays of each day, by its index.

    A stay goes to the scheduled work that it overlaps most. One that overlaps none goes with the
    rest of its spell of work, or else to the date on which that spell began.
    """
    days: dict[int, list[Stay]] = defaultdict(list)
    waiting: list[Stay] = []  # the start of a spell that has met no scheduled work yet
    day, spell_end_ms = None, 0

    def end_spell() -> None:
        if waiting:
            days[work.date_index(waiting[0].start_ms)] += waiting
            waiting.clear()

    for stay in stays:
        start_ms, end_ms = stay.reach
        if start_ms - spell_end_ms >= SPELL_GAP_MS:
            end_spell()
            day = None
        spell_end_ms, parts = end_ms, work.within(start_ms, end_ms)
        if not parts:
            (waiting if day is None else days[day]).append(stay)
            continue
        shares = [(parts[0].day, stay)] if len(parts) == 1 else _shared(stay, parts)
        for day, share in shares:
            days[day] += (*waiting, share)
            waiting.clear()
    end_spell()
    return days


def _paired(
    passages: Sequence[Passage], work: Work, now_ms: int, cuts_ms: Container[int]
) -> list[Stay]:
    """No stay goes on after an exit or a cut, and an entry always begins a new one."""
    stays, first = [], 0
    for n, passage in enumerate(passages, 1):
        may_go_on = (
            passage.direction != "out" and n < len(passages) and passages[n].direction != "in"
        )
        if may_go_on and passage.time_ms not in cuts_ms:
            continue
        run, first = passages[first:n], n
        if len(run) != 2 or not (run[0].direction and passage.direction):
            stays += [_guessed_stay(each, work, now_ms) for each in cut_into_stays(run, work)]
        elif _hides_a_rest(passages, n - 1, work):
            stays += [_stay(run[0], None, run[:1]), _stay(None, passage, run[1:])]
        else:
            stays.append(_stay(run[0], passage, run))
    return stays


def _stay(entry: Passage | None, exit: Passage | None, passages: Sequence[Passage]) -> Stay:
    first, last = passages[0], passages[-1]
    start_ms, end_ms = first.time_ms, last.time_ms
    known_ms = end_ms - start_ms
    if first.source == "estimate" or last.source == "estimate":
        seen_ms = [each.time_ms for each in passages if each.source != "estimate"] or [0]
        known_ms = seen_ms[-1] - seen_ms[0]
    reach = (
        start_ms if entry else start_ms - SPELL_GAP_MS,
        end_ms if exit else end_ms + SPELL_GAP_MS,
    )
    return Stay(start_ms, end_ms, entry, exit, passages, known_ms, reach)


def _hides_a_rest(passages: Sequence[Passage], n: int, work: Work) -> bool:
    """Whether the exit `n` and the entry before it look like the ends of two workdays.

    That is far more often a missed exit and a missed entry than a night spent at work.
    """
    start_ms, end_ms = passages[n - 1].time_ms, passages[n].time_ms
    if end_ms - start_ms < SPELL_GAP_MS:
        return False
    for before, after in work.rests(start_ms, end_ms):
        if before.day == after.day or after.start_ms - before.end_ms < SPELL_GAP_MS:
            continue
        was_there = n > 1 and passages[n - 2].time_ms > before.start_ms - MARGIN_MS
        goes_on = n + 1 < len(passages) and passages[n + 1].time_ms < after.end_ms + MARGIN_MS
        worked_before = was_there or start_ms < before.end_ms - before.edge_ms
        worked_after = end_ms > after.start_ms + (0 if goes_on else after.edge_ms)
        if worked_before and worked_after:
            return True
    return False


def _usual_rests(stays: Sequence[Stay], work: Work) -> Iterator[int]:
    """As `_hides_a_rest`, for unscheduled work. Gives the time of the passage before each rest."""
    for stay in stays:
        if stay.known_ms <= LONG_DAY_MS or work.within(stay.start_ms, stay.end_ms):
            continue
        if not work.stayed_on(work.date_index(stay.start_ms)):
            others = [(each.start_ms, each.end_ms) for each in stays]
            for before, after in pairwise(stay.passages):
                is_long = after.time_ms - before.time_ms > LONG_DAY_MS
                if is_long and spans_a_usual_rest(before, after, others):
                    yield before.time_ms


def _guessed_stay(sightings: Sequence[Passage], work: Work, now_ms: int) -> Stay:
    """A stay of which at least one end has no direction, or is missing."""
    first, last = sightings[0], sightings[-1]
    entry = first if first.direction else first._replace(direction="in", guessed=True)
    exit = last if last.direction else last._replace(direction="out", guessed=True)
    is_trusted = any(each.source != "camera" for each in sightings)
    is_whole = len(sightings) > 1 and (is_trusted or (first.direction and last.direction))
    if is_whole:
        return _stay(entry, exit, sightings)

    parts = work.within(first.time_ms - MARGIN_MS, last.time_ms + MARGIN_MS)
    late_ms = first.time_ms - parts[0].start_ms if parts else 0
    early_ms = parts[-1].end_ms - last.time_ms if parts else 0
    if last.time_ms - first.time_ms < SHORTEST_STAY_MS:
        is_leaving = early_ms < late_ms and parts[-1].end_ms - REPEAT_MS <= now_ms
        if last.direction == "out" or (is_leaving and not first.direction):
            return _stay(None, exit, [last])
        return _stay(entry, None, [first])

    # An odd number of sightings lacks one. Far from the schedule, that one is the entry or exit.
    is_odd = len(sightings) % 2
    if exit.guessed and (
        early_ms > REPEAT_MS if first.direction else is_odd and early_ms > max(late_ms, MARGIN_MS)
    ):
        return _stay(entry, None, sightings)
    if entry.guessed and is_odd and late_ms > MARGIN_MS:
        return _stay(None, exit, sightings)
    return _stay(entry, exit, sightings)


def _is_stray(stays: Sequence[Stay], n: int) -> bool:
    """Whether it is a lone sighting just before or after another stay, as in the car park."""
    stay = stays[n]
    if len(stay.passages) > 1 or stay.passages[0].direction:
        return False
    neighbours = stays[max(n - 1, 0) : n + 2]
    return any(b.start_ms - a.end_ms <= REPEAT_MS for a, b in pairwise(neighbours))


def _shared(stay: Stay, parts: Sequence[Part]) -> Iterator[tuple[int, Stay]]:
    """The stay's day. One that attends several days' work is handed over as each day starts."""
    start_ms, end_ms = stay.reach
    overlaps = {p: min(p.end_ms, end_ms) - max(p.start_ms, start_ms) for p in parts}
    attended = [part for part in parts if overlaps[part] > part.edge_ms]
    if not (attended and stay.entry and stay.exit):
        attended = [max(parts, key=overlaps.__getitem__)]
    for before, after in pairwise(attended):
        if before.day != after.day:
            out, back = (Passage(after.start_ms, way, source="schedule") for way in ("out", "in"))
            earlier = [each for each in stay.passages if each.time_ms < after.start_ms]
            yield before.day, _stay(stay.entry, out, [*earlier, out])
            stay = _stay(back, stay.exit, [back, *stay.passages[len(earlier) :]])
    yield attended[-1].day, stay
