"""The rows that are made of recorded events and of corrections."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property
from typing import Any

import sqlalchemy as sql

from common.spans import Span
from common.times import DAY_MS, local_time
from gallery.people import Person
from records.attendance import corrections, queries
from records.attendance.corrections import Correction
from records.attendance.timeline import Timeline
from records.database import tables
from records.payroll.ledger import Ledger
from records.recorder import FUTURE_MS
from records.reports.rows import CorrectionRow, PassageRow, SpoofRow
from records.reports.selection import Selection

EVENTS = tables.events.c


@dataclass(frozen=True)
class EventRows:
    ledger: Ledger
    selection: Selection

    def passages(self) -> list[PassageRow]:
        return self._passages(EVENTS.type.in_([*queries.PASSAGE_TYPES, "unknown"]))

    def denials(self) -> list[PassageRow]:
        return self._passages(EVENTS.access == "denied")

    def spoofs(self) -> list[SpoofRow]:
        accepted, rows = corrections.accepted(self._corrected), []
        for local, row in self._events(EVENTS.type == "spoof"):
            acceptance = accepted.get(row.id)
            rows.append(
                SpoofRow(
                    **self._sighting(local, row),
                    accepted=acceptance is not None,
                    by=acceptance.author if acceptance else None,
                    reason=acceptance.reason if acceptance else None,
                    id=row.id,
                )
            )
        return rows

    def corrections(self) -> list[CorrectionRow]:
        """Each is listed under the day that it changes: a night's morning under the day before."""
        ledger, history = self.ledger, self.ledger.calendar.history
        by_id = {each.id: each for each in self._corrected}
        void, rows = corrections.voided(self._corrected), []
        for each, timeline in self._with_timelines():
            person, undone = timeline.person, by_id.get(each.target or "")
            day = _decided_day(each, by_id) or timeline.date_of(each.time_ms, each.direction)
            sites = history.sites_on(person, day)
            if not self._is_selected(each.person_id, day, sites):
                continue
            zone = ledger.rules.site(sites[0]).timezone
            rows.append(
                CorrectionRow(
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
            )
        return rows

    def _with_timelines(self) -> Iterator[tuple[Correction, Timeline]]:
        ledger, (first, last) = self.ledger, (self.selection.first, self.selection.last)
        ids = {each.person_id for each in self._corrected}
        people = [person for person in ledger.people if person.person_id in ids]
        attendance = queries.load(
            ledger.connection, ledger.calendar, people, first, last, ledger.now_ms
        )
        timelines = attendance.timelines
        return ((c, timelines[c.person_id]) for c in self._corrected if c.person_id in timelines)

    def _passages(self, which: sql.ColumnElement[bool]) -> list[PassageRow]:
        """The events that `which` picks, whether or not they count for attendance."""
        void, accepted = corrections.voided(self._corrected), corrections.accepted(self._corrected)
        rows = []
        for local, row in self._events(which):
            event, note = json.loads(row.json), None
            if row.nearest_id and self._may_name(row.nearest_id, local.date()):
                note = f"nearest: {row.nearest_id}, at {event['nearest'].get('score')}"
            elif row.type == "spoof":
                note = "spoof, accepted" if row.id in accepted else "spoof"
            elif row.id in void:
                note = "void"
            elif row.is_future or row.time_ms > self.ledger.now_ms + FUTURE_MS:
                note = "future"
            elif row.type == "punch":
                note = "punch"
            rows.append(
                PassageRow(
                    **self._sighting(local, row),
                    access=row.access,
                    reason=event.get("access_reason"),
                    score=event.get("score"),
                    note=note,
                    id=row.id,
                )
            )
        return rows

    def _sighting(self, local: datetime, row: sql.Row[Any]) -> dict[str, Any]:
        """The columns that every row of an event has: when, who and where."""
        person = self._people.get(row.person_id)
        return {
            "time": local.isoformat(),
            "person_id": row.person_id,
            "name": person.name if person else None,
            "camera": row.camera,
            "site": row.site,
            "direction": row.direction,
        }

    def _events(self, which: sql.ColumnElement[bool]) -> Iterator[tuple[datetime, sql.Row[Any]]]:
        """The selected events that `which` picks, in order of time, each after its local time."""
        query = tables.events.select().where(which, EVENTS.time_ms.between(*self._span_ms))
        if self.selection.person_ids:
            query = query.where(EVENTS.person_id.in_(self._people))
        for row in self.ledger.connection.execute(query.order_by(EVENTS.time_ms, EVENTS.id)):
            local = local_time(row.time_ms, self.ledger.rules.site(row.site).timezone)
            if self._is_selected(row.person_id, local.date(), [row.site]):
                yield local, row

    def _is_selected(self, person_id: str | None, day: date, sites: Sequence[str]) -> bool:
        """Whether the day, the sites, and the person's department on that day pass the filters."""
        selection = self.selection
        if not selection.first <= day <= selection.last:
            return False
        if not selection.is_filtered:
            return True
        if person_id is None:
            return selection.department is None and selection.matches(None, sites)
        department = self.ledger.calendar.history.on(person_id, "department", day)
        return selection.matches(department, sites) and self._may_name(person_id, day)

    def _may_name(self, person_id: str, day: date) -> bool:
        scope, person = self.selection.scope, self._people.get(person_id)
        if not (person and scope.is_limited):
            return not scope.is_limited
        return scope.allows(*self.ledger.calendar.history.places(person, [day])[0])

    @cached_property
    def _corrected(self) -> list[Correction]:
        named = self._people if self.selection.person_ids else None
        return corrections.between(self.ledger.connection, *self._span_ms, named)

    @cached_property
    def _people(self) -> dict[str, Person]:
        return {person.person_id: person for person in self.ledger.people}

    @cached_property
    def _span_ms(self) -> Span:
        """The period with more on each side, so that it holds every time zone's night shifts."""
        start_ms, end_ms = queries.span_of(self.selection.first, self.selection.last)
        return start_ms - DAY_MS, end_ms + 2 * DAY_MS


def _decided_day(correction: Correction, by_id: dict[str, Correction]) -> date | None:
    """The day of a decision, also for what undoes one."""
    while correction.kind == "void" and correction.target in by_id:
        correction = by_id[correction.target]
    return correction.day
