"""Where everyone is now: Today's groups, who is inside, and the muster list."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cache, cached_property
from typing import Literal, NamedTuple, get_args

from common.times import DAY_MS, dates_from, local_time
from gallery.people import Person
from records.attendance import queries
from records.attendance.days import Attendance, Day, is_on_staff
from records.attendance.presence import UNSEEN_EXIT_MS, Presence, presence_of
from records.attendance.timeline import Timeline
from records.payroll.figures import figures_of, not_due
from records.payroll.ledger import Ledger
from records.payroll.pay import Premiums, pay_of
from records.payroll.review import item_of
from records.reports.day_rows import day_row
from records.reports.rows import DayRow, InsideRow, Kind, MusterRow
from records.reports.selection import Selection

Group = Literal["in", "late", "missing", "gone", "away"]
"""Everyone is in one group, and someone `late` in that one too. `away` is not expected now."""

OF_NOW: set[Kind] = {"inside", "muster"}
ADDED = "(correction)"


class Whereabouts(NamedTuple):
    """One person now."""

    timeline: Timeline
    today: int
    """The index of the date that their site's clock shows."""
    department: str | None
    presence: Presence | None


class Current(NamedTuple):
    """Someone on the Today page, with the day that they are in: at 03:30, perhaps yesterday's."""

    person: Person
    department: str | None
    sites: Sequence[str]
    group: Group
    day: Day | None
    """None if there is nothing to say of their day yet."""
    zone: str
    uncertain: bool
    today: date
    premiums: Premiums

    def row(self) -> DayRow:
        """The day so far. Overtime that only the whole week shows is left to the reports."""
        if self.day is None:
            return day_row(self.person, not_due(self.today, self.department))
        [(day, pay)] = pay_of([self.day], self.premiums)
        return day_row(self.person, figures_of(day, pay, item_of(day, pay)))


def grouped(everyone: Iterable[Current], selection: Selection) -> dict[Group, list[Current]]:
    """Each group's people within the selection's filters and limit."""
    groups: dict[Group, list[Current]] = {group: [] for group in get_args(Group)}
    matches = cache(selection.matches)
    for each in everyone:
        if matches(each.department, tuple(each.sites)):
            groups[each.group].append(each)
            if each.day and each.day.result.late_min:
                groups["late"].append(each)
    return groups


def by_arrival(everyone: Iterable[Current]) -> list[Current]:
    """The latest first."""
    return sorted(everyone, key=lambda c: -c.day.stays[0].start_ms if c.day and c.day.stays else 0)


def inside(muster: Iterable[MusterRow]) -> list[InsideRow]:
    """Those on the muster list whom a passage puts inside, the earliest first."""
    rows = [
        InsideRow(r.person_id, r.name, r.last_seen, r.camera, r.site, r.certainty == "inside")
        for r in muster
        if r.last_seen and r.camera and r.certainty != "expected"
    ]
    return sorted(rows, key=lambda row: row.since)


def currents(ledger: Ledger) -> Iterator[Current]:
    """All the ledger's people, whoever asks, but for the retired who have not been seen."""
    return (each for batch in _batches(ledger) for each in batch.currents())


def muster(ledger: Ledger) -> list[MusterRow]:
    """By site and department. Someone who was seen is listed at the site that saw them."""
    return sorted(
        (row for batch in _batches(ledger) for row in batch.muster()),
        key=lambda r: (r.site, (r.department or "").casefold(), (r.name or r.person_id).casefold()),
    )


def _batches(ledger: Ledger) -> Iterator["_Now"]:
    today = local_time(ledger.reader.now_ms, ledger.reader.rules.usual.timezone).date()
    # They need no one's facts, and so keep none in memory.
    calendar = ledger.reader.calendar((), today, today)
    premiums = Premiums(calendar, dates_from(today - queries.FAR_AROUND, today + queries.AROUND))
    return (_Now(batch, today, premiums) for batch in ledger.in_batches(today, today))


@dataclass(frozen=True)
class _Now:
    ledger: Ledger
    today: date
    premiums: Premiums

    def currents(self) -> Iterator[Current]:
        calendar = self._attendance.calendar
        for each in self._everyone:
            person, schedule = each.timeline.person, each.timeline.schedules[each.today]
            group, day = self._group_of(each)
            if group == "away" and person.retired_s:
                continue
            is_sure = each.presence is not None and each.presence.certainty == "inside"
            yield Current(
                person,
                each.department,
                calendar.history.sites_on(person, schedule.date),
                group,
                day,
                str((day.schedule if day else schedule).zone),
                group == "in" and not is_sure,
                self.today,
                self.premiums,
            )

    def muster(self) -> Iterator[MusterRow]:
        for timeline, today, department, presence in self._everyone:
            if presence is None:
                continue
            last, person = presence.last, timeline.person
            site = timeline.schedules[today].site
            if last and last.site and presence.certainty != "expected":
                site = last.site
            zone = self.ledger.reader.rules.site(site).timezone
            yield (
                MusterRow(
                    site,
                    department,
                    person.person_id,
                    person.name,
                    presence.certainty,
                    presence.why,
                    last and local_time(last.time_ms, zone).isoformat(),
                    last and (last.camera or ADDED),
                    last and last.direction,
                )
            )

    def _group_of(self, each: Whereabouts) -> tuple[Group, Day | None]:
        timeline, presence, now_ms = each.timeline, each.presence, self.ledger.reader.now_ms
        if presence and presence.certainty != "expected" and not presence.is_overdue:
            return "in", self._day(timeline, presence.day)
        night = timeline.schedules[each.today - 1]
        is_night = bool(night.parts) and not night.off and now_ms < night.end_ms
        n = presence.day if presence and presence.certainty == "expected" else each.today - is_night
        day = self._day(timeline, n)
        if day and _is_missing(day, now_ms):
            return "missing", day
        if presence and presence.is_overdue and now_ms - timeline.stays[-1].end_ms < DAY_MS:
            return "in", self._day(timeline, presence.day)
        if day and day.stays:
            return "gone", day
        earlier = timeline.by_day.get(n - 1)
        if earlier and earlier[-1].end_ms >= timeline.schedules[each.today].midnight_ms:
            return "gone", self._day(timeline, n - 1)
        return "away", day

    def _day(self, timeline: Timeline, n: int) -> Day | None:
        return next(self._attendance.days_of(timeline, range(n, n + 1)), None)

    @cached_property
    def _attendance(self) -> Attendance:
        reader, people = self.ledger.reader, self.ledger.people
        return reader.attendance(people, self.today, self.today, is_brief=True)

    @property
    def _everyone(self) -> Iterator[Whereabouts]:
        history, now_ms = self._attendance.calendar.history, self.ledger.reader.now_ms
        for timeline in self._attendance.timelines.values():
            person, today = timeline.person, timeline.work.date_index(now_ms)
            who, schedule = person.person_id, timeline.schedules[today]
            on_staff = is_on_staff(person, schedule, history.on(who, "employment", schedule.date))
            department = history.on(who, "department", schedule.date) or None
            hints = self._attendance.hints.get(who, ())
            presence = presence_of(timeline, hints, now_ms, is_on_staff=on_staff)
            yield Whereabouts(timeline, today, department, presence)


def _is_missing(day: Day, now_ms: int) -> bool:
    """Someone without a photo cannot be seen, and so is never missing."""
    is_unseen = day.result.status in ("absent", "no_coverage") and not day.stays
    return is_unseen and day.schedule.start_ms <= now_ms and bool(day.person.photo_ids)


def with_all_who_were_seen(ledger: Ledger) -> Ledger:
    """Adds the ids that recent events name and the gallery lacks, as after its restore."""
    span_ms = ledger.reader.now_ms - UNSEEN_EXIT_MS, ledger.reader.now_ms
    seen = queries.ids_seen(ledger.reader.connection, span_ms)
    others = seen - {person.person_id for person in ledger.people}
    return replace(ledger, people=[*ledger.people, *map(Person, sorted(others))])
