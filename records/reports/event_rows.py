"""The rows that are made of recorded events and of corrections."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cached_property
from operator import itemgetter
from typing import Any, NamedTuple

import sqlalchemy as sql

from common.spans import Span
from common.times import DAY_MS, HOUR_MS, local_time, midnight_ms
from gallery.people import Person
from records.attendance import corrections, queries
from records.attendance.corrections import Correction
from records.database import tables
from records.payroll.ledger import Ledger
from records.recorder import FUTURE_MS
from records.reports.rows import CorrectionRow, PassageRow, SpoofRow
from records.reports.selection import Selection
from records.reports.spool import Spool
from records.roster.dated_facts import History

EVENTS = tables.events.c
IS_PASSAGE = EVENTS.type.in_([*queries.PASSAGE_TYPES, "unknown"])
PAGE_EVENTS = 5000
CLOCK_CHANGE_MS = HOUR_MS
"""In some zones the clocks go back across midnight."""


class Event(NamedTuple):
    id: str
    type: str
    time_ms: int
    camera: str
    site: str
    person_id: Any
    direction: str | None
    access: str | None
    json: str
    nearest_id: str | None
    is_future: bool | None


@dataclass(frozen=True)
class Sieve:
    """Holds days against the selection."""

    selection: Selection
    people: Mapping[str, Person]
    history: History

    def passes(self, person_id: str | None, day: date, sites: Sequence[str]) -> bool:
        """Whether the day, the sites, and the person's department on that day pass the filters."""
        selection = self.selection
        if not selection.first <= day <= selection.last:
            return False
        if not selection.is_filtered:
            return True
        if person_id is None:
            return selection.department is None and selection.matches(None, sites)
        department = self.history.on(person_id, "department", day)
        return selection.matches(department, sites) and self.may_name(person_id, day)

    def may_name(self, person_id: str, day: date) -> bool:
        scope, person = self.selection.scope, self.people.get(person_id)
        if not (person and scope.is_limited):
            return not scope.is_limited
        return scope.allows(*self.history.places(person, [day])[0])


class Page(NamedTuple):
    """Selected events that follow each other, each after its local time."""

    events: list[tuple[datetime, Event]]
    corrected: list[Correction]
    sieve: Sieve


@dataclass(frozen=True)
class EventRows:
    """The rows of events come a page at a time, in order of time."""

    ledger: Ledger
    selection: Selection

    def passages(self) -> Iterator[list[PassageRow]]:
        return map(self._passages, self._pages(IS_PASSAGE))

    def denials(self) -> Iterator[list[PassageRow]]:
        return map(self._passages, self._pages(EVENTS.access == "denied"))

    def spoofs(self) -> Iterator[list[SpoofRow]]:
        return map(self._spoofs, self._pages(EVENTS.type == "spoof"))

    def has_more_passages(self, limit: int) -> bool:
        """True only where a count in SQL shows it."""
        selection = self.selection
        if selection.is_filtered or selection.person_ids:
            return False
        inner_ms = queries.span_of(selection.first + timedelta(1), selection.last - timedelta(1))
        query = sql.select(EVENTS.time_ms).where(IS_PASSAGE, EVENTS.time_ms.between(*inner_ms))
        return self.ledger.reader.connection.scalar(query.offset(limit).limit(1)) is not None

    def corrections(self) -> Iterator[list[CorrectionRow]]:
        """In the order in which they were made."""
        with closing(Spool(tuple)) as spool:
            for batch in self.ledger.in_batches(*self.selection.period):
                spool.add(self._corrections(batch.people))
                yield []
            for page in spool.merged(itemgetter(0, 1)):
                yield [row for _, _, row in page]

    def _corrections(self, people: Sequence[Person]) -> list[tuple[int, int, CorrectionRow]]:
        """Each after the times at which it was made and to which it applies.

        It is listed under the day that it changes: a night's morning under the day before.
        """
        reader, ids = self.ledger.reader, queries.ids_if_few(people)
        corrected = corrections.between(reader.connection, *self._span_ms, ids)
        concerned = {each.person_id for each in corrected}
        if not (people := [each for each in people if each.person_id in concerned]):
            return []
        attendance = reader.attendance(people, *self.selection.period)
        sieve = Sieve(self.selection, self._people, attendance.calendar.history)
        by_id = {each.id: each for each in corrected}
        void, rows = corrections.voided(corrected), []
        for each in corrected:
            if (timeline := attendance.timelines.get(each.person_id)) is None:
                continue
            person, undone = timeline.person, by_id.get(each.target or "")
            day = _decided_day(each, by_id) or timeline.date_of(each.time_ms, each.direction)
            sites = sieve.history.sites_on(person, day)
            if not sieve.passes(each.person_id, day, sites):
                continue
            zone = reader.rules.site(sites[0]).timezone
            row = CorrectionRow(
                time=local_time(each.time_ms, zone).isoformat(),
                person_id=each.person_id,
                name=person.name,
                kind=each.kind,
                direction=each.direction,
                target=each.target,
                by=each.author,
                made=local_time(each.made_ms, zone).isoformat(),
                reason=each.reason,
                id=each.id,
                date=day.isoformat(),
                undoes=(undone.kind if undone else "passage") if each.kind == "void" else None,
                undone=each.id in void,
            )
            rows.append((each.made_ms, each.time_ms, row))
        return rows

    def _spoofs(self, page: Page) -> list[SpoofRow]:
        accepted, rows = corrections.accepted(page.corrected), []
        for local, event in page.events:
            acceptance = accepted.get(event.id)
            by, reason = (acceptance.author, acceptance.reason) if acceptance else (None, None)
            sighting = self._sighting(local, event)
            rows.append(SpoofRow(*sighting, acceptance is not None, by, reason, event.id))
        return rows

    def _passages(self, page: Page) -> list[PassageRow]:
        """Whether or not they count for attendance."""
        void, accepted = corrections.voided(page.corrected), corrections.accepted(page.corrected)
        latest_ms, rows = self.ledger.reader.now_ms + FUTURE_MS, []
        for local, event in page.events:
            content, note = json.loads(event.json), None
            if event.nearest_id and page.sieve.may_name(event.nearest_id, local.date()):
                note = f"nearest: {event.nearest_id}, at {content['nearest'].get('score')}"
            elif event.type == "spoof":
                note = "spoof, accepted" if event.id in accepted else "spoof"
            elif event.id in void:
                note = "void"
            elif event.is_future or event.time_ms > latest_ms:
                note = "future"
            elif event.type == "punch":
                note = "punch"
            reason, score = content.get("access_reason"), content.get("score")
            sighting = self._sighting(local, event)
            rows.append(PassageRow(*sighting, event.access, reason, score, note, event.id))
        return rows

    def _sighting(
        self, local: datetime, event: Event
    ) -> tuple[str, Any, str | None, str, str, str | None]:
        """The columns that every row of an event starts with: when, who and where."""
        person = self._people.get(event.person_id)
        name = person.name if person else None
        return local.isoformat(), event.person_id, name, event.camera, event.site, event.direction

    def _pages(self, which: sql.ColumnElement[bool]) -> Iterator[Page]:
        """The selected events that `which` picks.

        Each page has a query of its own, and of one day at most. A cursor that stayed open while a
        client downloads would keep SQLite from wiping what is erased.
        """
        query = sql.select(*(EVENTS[name] for name in Event._fields)).where(which)
        if self.selection.person_ids:
            query = query.where(EVENTS.person_id.in_(self._people))
        query = query.order_by(EVENTS.time_ms, EVENTS.id).limit(PAGE_EVENTS)
        rules, (first, last) = self.ledger.reader.rules, self.selection.period
        zones = {site.timezone for site in (rules.usual, *rules.sites.values())}
        start_ms = min(midnight_ms(first, zone) for zone in zones) - CLOCK_CHANGE_MS
        end_ms = max(midnight_ms(last + timedelta(1), zone) for zone in zones) + CLOCK_CHANGE_MS
        for day_ms in range(start_ms, end_ms, DAY_MS):
            rest: Sequence[Any] = [EVENTS.time_ms >= day_ms]
            while rest:
                asked = query.where(*rest, EVENTS.time_ms < min(day_ms + DAY_MS, end_ms))
                events = [*map(Event._make, self.ledger.reader.connection.execute(asked).all())]
                yield self._page(events)
                rest = _after(events[-1]) if len(events) == PAGE_EVENTS else ()

    def _page(self, events: Sequence[Event]) -> Page:
        reader, selection = self.ledger.reader, self.selection
        zones = {site: reader.rules.site(site).timezone for site in {each.site for each in events}}
        timed = [(local_time(each.time_ms, zones[each.site]), each) for each in events]
        history = History(())
        if events and selection.is_filtered:
            ids = {who for each in events for who in (each.person_id, each.nearest_id) if who}
            days = {local.date() for local, _ in timed}
            history = reader.places([*map(Person, ids)], min(days), max(days))
        sieve = Sieve(selection, self._people, history)
        chosen = [(at, e) for at, e in timed if sieve.passes(e.person_id, at.date(), [e.site])]
        if not chosen:
            return Page([], [], sieve)
        # A correction has the time of the event that it is about.
        span_ms = events[0].time_ms, events[-1].time_ms
        return Page(chosen, corrections.between(reader.connection, *span_ms), sieve)

    @cached_property
    def _people(self) -> dict[str, Person]:
        return {person.person_id: person for person in self.ledger.people}

    @cached_property
    def _span_ms(self) -> Span:
        """The period with more on each side, so that it holds every time zone's night shifts."""
        start_ms, end_ms = queries.span_of(self.selection.first, self.selection.last)
        return start_ms - DAY_MS, end_ms + 2 * DAY_MS


def _after(event: Event) -> list[sql.ColumnElement[bool]]:
    return [
        EVENTS.time_ms >= event.time_ms,
        (EVENTS.time_ms > event.time_ms) | (EVENTS.id > event.id),
    ]


def _decided_day(correction: Correction, by_id: dict[str, Correction]) -> date | None:
    """The day of a decision, also for what undoes one."""
    while correction.kind == "void" and correction.target in by_id:
        correction = by_id[correction.target]
    return correction.day
