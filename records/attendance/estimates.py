"""Proposing the passages that a day lacks, by its schedule and by the cameras' hints. No I/O."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Literal, NamedTuple

from common.spans import Span
from common.times import MINUTE_MS
from records.attendance.coverage import FOR_EVER_MS
from records.attendance.day_status import FindGap
from records.attendance.passages import REPEAT_MS, SAME_PASSAGE_MS, Hint
from records.attendance.stays import Stay
from records.attendance.work import SPELL_GAP_MS
from records.roster.schedule import MARGIN_MS, ScheduledDay

USUAL_BREAK_MS = 30 * MINUTE_MS
"""Assumed where the shift sets no break."""

AROUND_MS = 30 * MINUTE_MS
"""An outage this near a missing passage may have hidden it."""

MIDDLE = 0.35, 0.65
"""The stretch of a shift in which people take their break."""

Basis = Literal["start", "end", "break"]
Guess = tuple[int, Basis]
TIME, START = attrgetter("time_ms"), attrgetter("start_ms")


class Missing(NamedTuple):
    """A passage that is proposed."""

    time_ms: int
    direction: str
    basis: Basis | Hint
    """What its time is taken from."""
    outage: str | None = None


class Proposal(NamedTuple):
    passages: Sequence[Missing]
    added_ms: int
    """The time inside that the passages would add."""


NO_PROPOSAL = Proposal((), 0)


@dataclass
class Estimator:
    """Proposes for one day of one person."""

    schedule: ScheduledDay
    stays: Sequence[Stay]
    all_stays: Sequence[Stay]
    """The person's, also those of other days."""
    hints: Sequence[Hint]
    find_outage: FindGap
    now_ms: int

    def propose(self, *, fill_in: bool, under_way: bool) -> Proposal:
        """Closes the open stays. With `fill_in`, it also adds work of which nothing was seen."""
        missing: list[Missing] = []
        closed, parts, added_ms = [], self._parts(), 0
        for stay in self.stays:
            entry = self._entry_of(stay, parts, missing[-1].time_ms if missing else 0)
            exit = None if under_way and stay is self.stays[-1] else self._exit_of(stay, parts)
            missing += filter(None, (entry, exit))
            start_ms = entry.time_ms if entry else stay.start_ms
            end_ms = exit.time_ms if exit else stay.end_ms
            added_ms += stay.start_ms - start_ms + end_ms - stay.end_ms
            closed.append(
                stay._replace(start_ms=start_ms, end_ms=end_ms) if entry or exit else stay
            )
        if fill_in and not under_way and (self.schedule.has_shift or not closed):
            for more in self._unseen_work(closed, parts):
                missing += more.passages
                added_ms += more.added_ms
        return Proposal(sorted(missing, key=TIME), added_ms)

    def _parts(self) -> Sequence[Span]:
        """The scheduled work. Without a shift, a usual day that is laid over what was seen."""
        schedule, stays = self.schedule, self.stays
        if schedule.has_shift:
            return () if schedule.off else schedule.parts
        day_ms = (schedule.scheduled_min or schedule.pay.day_min) * MINUTE_MS + schedule.break_ms
        if not stays:
            hints = self._hints_in(schedule.start_ms, schedule.end_ms)
            if not hints:
                return ()
            start_ms = hints[0].time_ms - (day_ms if hints[0].direction == "out" else 0)
        elif stays[0].entry:
            start_ms = stays[0].start_ms
        elif stays[-1].exit:
            start_ms = stays[-1].end_ms - day_ms
        else:
            start_ms = (stays[0].start_ms + stays[-1].end_ms - day_ms) // 2
        return [(start_ms, start_ms + day_ms)]

    def _entry_of(self, stay: Stay, parts: Sequence[Span], before_ms: int) -> Missing | None:
        """At the start of the stay's part of the shift, or a break after the passage before."""
        time_ms = stay.start_ms
        starts = [start for start, end in parts if start < time_ms < end + SPELL_GAP_MS]
        if stay.entry and not (starts and self._is_lone_midway(stay, parts)):
            return None
        before_ms = max(before_ms, self._passage_before(time_ms))
        guess: Guess | None = None
        if starts:
            back_ms = before_ms + self._break_ms(time_ms - before_ms)
            guess = (back_ms, "break") if back_ms > starts[-1] else (starts[-1], "start")
        return self._missing("in", guess, self._hints_in(before_ms, time_ms))

    def _exit_of(self, stay: Stay, parts: Sequence[Span]) -> Missing | None:
        """At the end of the stay's part of the shift, or a break before the next passage."""
        time_ms = stay.end_ms
        ends = [end for start, end in parts if start - SPELL_GAP_MS < time_ms < end]
        if stay.exit and not (ends and self._is_lone_midway(stay, parts)):
            return None
        after_ms = self._passage_after(time_ms)
        guess: Guess | None = None
        if ends:
            left_ms = after_ms - self._break_ms(after_ms - time_ms)
            guess = (left_ms, "break") if left_ms < ends[0] else (ends[0], "end")
        return self._missing("out", guess, self._hints_in(time_ms, after_ms))

    def _is_lone_midway(self, stay: Stay, parts: Sequence[Span]) -> bool:
        """Whether it is one sighting without a direction, far from both ends of the work."""
        is_lone = len(self.stays) == len(stay.passages) == 1 and not stay.passages[0].direction
        return is_lone and any(a + MARGIN_MS < stay.start_ms < b - MARGIN_MS for a, b in parts)

    def _unseen_work(self, stays: Sequence[Stay], parts: Sequence[Span]) -> Iterator[Proposal]:
        """The scheduled work before, after or instead of the stays, if anything speaks for it."""
        schedule = self.schedule
        attended = [
            [stay for stay in stays if stay.start_ms < end_ms and start_ms <= stay.end_ms]
            for start_ms, end_ms in parts
        ]
        for (start_ms, end_ms), there in zip(parts, attended, strict=True):
            start: Guess = start_ms, "start"
            end: Guess = end_ms, "end"
            if not there:
                yield self._unseen((start_ms, end_ms), start, end, is_likely=any(attended))
                continue
            first, last = there[0].passages[0], there[-1].passages[-1]
            came_ms, left_ms = there[0].start_ms, there[-1].end_ms
            late_ms, early_ms = came_ms - start_ms, end_ms - left_ms
            # Half a day is what remains when both passages of the other half are missed.
            low, high = (share * (end_ms - start_ms) for share in MIDDLE)
            can_be_half = 0 < schedule.break_ms < MARGIN_MS and not schedule.leave
            can_be_half &= min(late_ms, early_ms) < low or not first.direction
            can_be_half &= left_ms - came_ms < high + USUAL_BREAK_MS
            if late_ms > schedule.grace_ms + schedule.spare_ms + SAME_PASSAGE_MS:
                away: Guess = came_ms - self._break_ms(late_ms), "break"
                was_out = first.direction and late_ms > REPEAT_MS
                is_half = can_be_half and low < late_ms < high and first.source == "camera"
                yield self._unseen((start_ms, came_ms), start, away if was_out else None, is_half)
            if early_ms > schedule.spare_ms + REPEAT_MS:
                back: Guess = left_ms + self._break_ms(early_ms), "break"
                is_half = can_be_half and low < early_ms < high and last.source == "camera"
                yield self._unseen(
                    (left_ms, end_ms), back if last.direction else None, end, is_half
                )

    def _unseen(
        self, span: Span, entry: Guess | None, exit: Guess | None, is_likely: bool
    ) -> Proposal:
        """A stay in the span, if it is likely, a hint speaks for it, or outages hide all of it.

        Without an entry or an exit, it lengthens the stay that it touches.
        """
        middle_ms = sum(span) // 2
        earliest_ms = max(self._passage_before(middle_ms), span[0] - MARGIN_MS)
        latest_ms = min(self._passage_after(middle_ms), span[1] + MARGIN_MS)
        hints = [
            each._replace(direction="in" if each.time_ms < middle_ms else "out")
            if entry and exit and not each.direction
            else each
            for each in self._hints_in(earliest_ms, latest_ms)
        ]
        until_ms = exit[0] if exit else span[1]
        came = entry and self._missing("in", entry, [h for h in hints if h.time_ms < until_ms])
        start_ms = came.time_ms if came else span[0]
        left = exit and self._missing("out", exit, [h for h in hints if h.time_ms > start_ms])
        found = [each for each in (came, left) if each]
        is_hidden = bool(found) and all(each.outage for each in found)
        if is_likely or is_hidden or any(isinstance(each.basis, Hint) for each in found):
            return Proposal(found, (left.time_ms if left else span[1]) - start_ms)
        return NO_PROPOSAL

    def _missing(
        self, direction: str, guess: Guess | None, hints: Sequence[Hint]
    ) -> Missing | None:
        """At the hint that is nearest to the guess, or else at the guess. Never in the future."""
        if fitting := [each for each in hints if each.direction in (None, direction)]:
            hint = (
                min(fitting, key=lambda each: abs(each.time_ms - guess[0])) if guess else fitting[0]
            )
            return Missing(hint.time_ms, direction, hint)
        if guess is None or guess[0] > self.now_ms:
            return None
        time_ms, basis = guess
        outage = self.find_outage(direction, time_ms - AROUND_MS, time_ms + AROUND_MS)
        return Missing(time_ms, direction, basis, outage)

    def _break_ms(self, room_ms: int) -> int:
        return min(self.schedule.break_ms or USUAL_BREAK_MS, room_ms // 2)

    def _hints_in(self, start_ms: int, end_ms: int) -> list[Hint]:
        """Those between two passages that are near this day, and show neither passage again."""
        start_ms = max(start_ms + SAME_PASSAGE_MS, self.schedule.opens_ms - SPELL_GAP_MS)
        end_ms = min(end_ms - SAME_PASSAGE_MS, self.schedule.closes_ms + SPELL_GAP_MS, self.now_ms)
        return [each for each in self.hints if start_ms < each.time_ms < end_ms]

    def _passage_before(self, time_ms: int) -> int:
        """When the last stay that began before this time ended."""
        n = bisect_left(self.all_stays, time_ms, key=START)
        return self.all_stays[n - 1].end_ms if n else 0

    def _passage_after(self, time_ms: int) -> int:
        """When the next stay begins."""
        n = bisect_right(self.all_stays, time_ms, key=START)
        return self.all_stays[n].start_ms if n < len(self.all_stays) else FOR_EVER_MS
