"""What attendance reads from SQL: the recorder's passages, corrections, coverage and the roster."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, date, timedelta
from functools import cached_property
from itertools import chain
from operator import attrgetter, itemgetter
from typing import NamedTuple

import sqlalchemy as sql
from sqlalchemy import Connection

from common.spans import Span
from common.times import dates_from, midnight_ms
from events.cameras import CameraRecord
from events.messages import Coverage
from gallery.people import Person
from records.attendance import corrections, decisions
from records.attendance.blind_spots import BlindSpots, Scan
from records.attendance.corrections import ADDING
from records.attendance.coverage import EntranceCoverage, current_cameras
from records.attendance.days import Attendance
from records.attendance.decisions import Decisions
from records.attendance.passages import Hint, Passage, Source
from records.attendance.timeline import Timeline, timeline_of
from records.database import tables
from records.recorder import FUTURE_MS
from records.roster import dated_facts, dated_rules
from records.roster.calendar import Calendar
from records.roster.dated_facts import History, Subject
from records.roster.dated_rules import RuleBook
from records.settings import Rules

MAX_FILTERED_PEOPLE = 500
"""For more people than this, everyone's rows are read, rather than listing the ids in the SQL."""

AROUND = timedelta(3)
"""The passages of these days on each side of a period show where nearly everyone's stays end."""

UNDIRECTED_AROUND = timedelta(7)
"""Sightings without a direction are paired from one day off to the next."""

FAR_AROUND = timedelta(35)
"""For the others, this much is read. So it is the longest stay that every report sees whole."""

PASSAGE_TYPES = ("recognized", "punch", "spoof")


class Seen(NamedTuple):
    """What is on record of some people in some time, by person id, and in order of time."""

    passages: dict[str, list[Passage]]
    hints: dict[str, list[Hint]]
    decisions: dict[str, dict[date, Decisions]]


class Watch(NamedTuple):
    """What the cameras covered in some time."""

    coverage: EntranceCoverage
    rescanned: EntranceCoverage
    scans: list[Scan]
    latest_ms: int


@dataclass
class Reader:
    """Reads one batch of people after another. What is the same for all is read only once."""

    connection: Connection
    rules: Rules
    now_ms: int

    def __post_init__(self) -> None:
        self._calendars: dict[tuple[date, date], Calendar] = {}
        self._watches: dict[Span, Watch] = {}

    @cached_property
    def book(self) -> RuleBook:
        return dated_rules.load(self.connection)

    @cached_property
    def cameras(self) -> list[CameraRecord]:
        return known_cameras(self.connection, self.rules)

    def history(
        self,
        people: Sequence[Person],
        first: date,
        last: date,
        subjects: Collection[Subject] | None = None,
    ) -> History:
        """These people's facts, and the holidays. It knows nothing of other days."""
        ids = ids_if_few(people)
        return History(dated_facts.load(self.connection, ids, subjects, (first, last)))

    def places(self, people: Sequence[Person], first: date, last: date) -> History:
        """A history of only their departments and sites."""
        return self.history(people, first, last, dated_facts.PLACE)

    def calendar(self, people: Sequence[Person], first: date, last: date) -> Calendar:
        """These people's schedules in the period, and as far around it as stays are followed."""
        days = first - FAR_AROUND, last + FAR_AROUND
        if days not in self._calendars:
            self._calendars[days] = Calendar(self.rules, self.book, self.history((), *days))
        return self._calendars[days].with_history(self.history(people, *days))

    def attendance(
        self, people: Sequence[Person], first: date, last: date, *, is_brief: bool = False
    ) -> Attendance:
        """Reads at once what it takes to work out these people's days from `first` to `last`.

        `is_brief` is for a list that is asked for all day long, and that nobody is paid from.
        """
        calendar, now_ms = self.calendar(people, first, last), self.now_ms
        ignored = self.rules.ignored_cameras
        if ignored is None:
            ignored = [each.camera for each in self.cameras if not each.attendance]
        is_directed = all(each.direction for each in self.cameras if each.attendance)
        near = AROUND if is_directed or is_brief else UNDIRECTED_AROUND
        span_ms = span_of(first - near, last + near)
        watch = self._watch(span_ms)
        timelines: dict[str, Timeline] = {}

        def read(some: Sequence[Person], around: timedelta) -> Seen:
            days = dates_from(first - around, last + around)
            read_ms = span_of(days[0], days[-1])
            seen = read_seen(self.connection, ignored, read_ms, ids_if_few(some), now_ms)
            for person in some:
                who = person.person_id
                if who in seen.passages or who not in timelines:
                    decided = seen.decisions.get(who, {})
                    stayed_on = {day for day, each in decided.items() if each.stayed_on}
                    schedules, passages = calendar.days_of(person, days), seen.passages.get(who, ())
                    timelines[who] = timeline_of(person, schedules, passages, stayed_on, now_ms)
            return seen

        seen = read(people, near)
        # While the days after the period are still to come, there is nothing more to read there.
        period_ms = span_of(first, last)[0], span_of(first, last)[1] if span_ms[1] < now_ms else 0
        unsure = [each.person for each in timelines.values() if each.needs_more_days(period_ms)]
        for start in range(0, len(unsure), MAX_FILTERED_PEOPLE):
            seen.decisions.update(
                read(unsure[start : start + MAX_FILTERED_PEOPLE], FAR_AROUND).decisions
            )

        return Attendance(
            calendar=calendar,
            first=first,
            last=last,
            now_ms=now_ms,
            latest_ms=max(now_ms, watch.latest_ms),
            timelines=timelines,
            hints=seen.hints,
            decisions=seen.decisions,
            blind_spots=BlindSpots(
                self.rules, calendar.history, watch.coverage, watch.rescanned, watch.scans
            ),
        )

    def _watch(self, span_ms: Span) -> Watch:
        if span_ms not in self._watches:
            intervals, rescanned, scans = _coverage(self.connection, span_ms)
            self._watches[span_ms] = Watch(
                EntranceCoverage(self.cameras, intervals),
                EntranceCoverage(self.cameras, rescanned),
                scans,
                max((each.end_ms for each in intervals), default=0),
            )
        return self._watches[span_ms]


def span_of(first: date, last: date) -> Span:
    return midnight_ms(first, UTC), midnight_ms(last + timedelta(1), UTC)


def ids_if_few(people: Sequence[Person]) -> list[str] | None:
    """The ids to filter a query by, or None to read everyone's rows."""
    return [person.person_id for person in people] if len(people) <= MAX_FILTERED_PEOPLE else None


def known_cameras(connection: Connection, rules: Rules) -> list[CameraRecord]:
    """The cameras that any host has recorded, and those in this host's settings, which win."""
    recorded = [CameraRecord(*row) for row in connection.execute(tables.posts.select())]
    return current_cameras(recorded, rules.cameras)


def ids_seen(connection: Connection, span_ms: Span) -> set[str]:
    """The ids that the events of this time name."""
    events = tables.events.c
    query = sql.select(events.person_id).where(events.time_ms.between(*span_ms)).distinct()
    return set(filter(None, connection.scalars(query)))


def read_seen(
    connection: Connection,
    ignored: Sequence[str],
    span_ms: Span,
    person_ids: Sequence[str] | None,
    now_ms: int,
) -> Seen:
    """The passages that count for attendance, and the hints at others. None is for everyone.

    The recognised events, punches, accepted spoofs and added passages count, unless they are void,
    dated in the future, or from one of the `ignored` cameras.
    """
    corrected = corrections.between(connection, *span_ms, person_ids)
    void, accepted = corrections.voided(corrected), corrections.accepted(corrected)
    standing = corrections.standing(corrected)
    seen = Seen(defaultdict(list), defaultdict(list), decisions.by_person(standing))
    passages, hints, latest_ms = seen.passages, seen.hints, now_ms + FUTURE_MS

    events = tables.events.c
    columns = events.time_ms, events.direction, events.id, events.camera
    # A kiosk is no camera, even if one is later given its name.
    counted = (
        events.time_ms.between(*span_ms),
        events.camera.not_in(ignored) | (events.type == "punch"),
    )
    named = sql.select(events.person_id, *columns, events.site, events.type, events.is_future)
    named = named.where(events.type.in_(PASSAGE_TYPES), *counted)
    hinting = sql.select(events.nearest_id, *columns).where(
        events.nearest_id.is_not(None), *counted
    )
    if person_ids is not None:
        named = named.where(events.person_id.in_(person_ids))
        hinting = hinting.where(events.nearest_id.in_(person_ids))

    rows = chain.from_iterable(connection.execute(named).partitions(10_000))
    for who, time_ms, direction, event_id, camera, site, kind, is_future in rows:
        if kind == "spoof" and event_id not in accepted:
            hints[who].append(Hint(time_ms, direction, event_id, camera, "spoof"))
        elif event_id in void and kind != "spoof":
            continue
        elif is_future or time_ms > latest_ms:
            hints[who].append(Hint(time_ms, direction, event_id, camera, "future"))
        elif kind == "punch":
            passages[who].append(Passage(time_ms, direction, event_id, camera, site, "trusted"))
        else:
            passages[who].append(Passage(time_ms, direction, event_id, camera, site))
    for who, time_ms, direction, event_id, camera in connection.execute(hinting):
        hints[who].append(Hint(time_ms, direction, event_id, camera, "nearest"))
    for each in standing:
        if each.kind in ADDING and each.time_ms <= latest_ms:
            source: Source = "estimate" if each.kind == "estimate" else "trusted"
            passages[each.person_id].append(
                Passage(each.time_ms, each.direction, each.id, source=source)
            )
    for own in passages.values():
        own.sort(key=itemgetter(0))
    for own_hints in hints.values():
        own_hints.sort(key=attrgetter("time_ms", "id"))
    return seen


def _coverage(
    connection: Connection, span_ms: Span
) -> tuple[list[Coverage], list[Coverage], list[Scan]]:
    """All intervals that touch the span, and those among them that come from a scan."""
    columns = tables.coverage.c
    query = tables.coverage.select().where(
        columns.end_ms >= span_ms[0], columns.start_ms <= span_ms[1]
    )
    intervals, rescanned, scans = [], [], []
    for row in connection.execute(query):
        intervals.append(Coverage(row.camera, row.id, row.start_ms, row.end_ms))
        if row.rescanned:
            rescanned.append(intervals[-1])
            scans.append(Scan(row.start_ms, row.end_ms, row.scanned_ms))
    return intervals, rescanned, scans
