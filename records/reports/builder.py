"""Making attendance's days and the recorded events into reports, which are plain tables.

The command line, the exports and the API all show these same tables.
"""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cached_property
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple, cast, get_args

import sqlalchemy as sql
from sqlalchemy import Connection

from common.times import DAY_MS, HOUR_MS, MINUTE_MS, local_time, midnight_ms
from gallery.people import Person
from records.attendance import corrections, queries
from records.attendance.corrections import Correction
from records.attendance.day_status import Status
from records.attendance.days import Day, check_period
from records.attendance.pairing import LONGEST_STAY_MS
from records.database import tables
from records.reports.rows import (
    ROW_OF,
    CorrectionRow,
    CountedRow,
    DayRow,
    InsideRow,
    Kind,
    PassageRow,
    Row,
    SpoofRow,
    TotalRow,
)
from records.roster import dated_facts
from records.settings import Rules

FOR_REVIEW = ("incomplete", "no_coverage")


@dataclass(frozen=True)
class Report:
    """One table. Its kind decides the type of its rows."""

    kind: Kind
    rows: Sequence[Row]

    @property
    def columns(self) -> Sequence[str]:
        return ROW_OF[self.kind]._fields


@dataclass(frozen=True)
class Selection:
    """The period and the filters of a report. A filter that is left out lets everything pass."""

    first: date
    last: date
    person_ids: Sequence[str] = ()
    department: str | None = None
    site: str | None = None

    def matches(self, department: str | None, sites: Sequence[str | None]) -> bool:
        if self.site is not None and self.site not in sites:
            return False
        wanted = self.department
        return wanted is None or wanted.casefold() == (department or "").casefold()


class _Move(NamedTuple):
    """An entry or an exit. Moves sort by time, and at the same time an exit comes last."""

    time_ms: int
    person_id: str
    direction: str
    camera: str
    site: str


@dataclass(frozen=True)
class Reporter:
    """Builds the reports of one selection. What several kinds need is worked out only once."""

    connection: Connection
    rules: Rules
    people: Sequence[Person]
    """Everyone, or those whom the selection names."""
    selection: Selection
    now_ms: int

    def reports(self, kinds: Sequence[Kind]) -> list[Report]:
        return [Report(kind, self._rows(kind)) for kind in kinds]

    def _rows(self, kind: Kind) -> Sequence[Row]:
        match kind:
            case "days":
                return self._day_rows
            case "totals":
                by_person = groupby(self._day_rows, attrgetter("person_id"))
                return [_total(list(rows)) for _, rows in by_person]
            case "review":
                return [row for row in self._day_rows if row.status in FOR_REVIEW]
            case "counted":
                return [row for day in self._days for row in _counted(day)]
            case "passages":
                return self._passages(tables.events.c.type.in_(["recognized", "unknown", "spoof"]))
            case "denials":
                return self._passages(tables.events.c.access == "denied")
            case "spoofs":
                return self._spoofs()
            case "corrections":
                return self._corrections()
            case "inside":
                return self._inside()

    @cached_property
    def _days(self) -> list[Day]:
        first, last = self.selection.first, self.selection.last
        days = queries.load_days(self.connection, self.rules, self.people, first, last, self.now_ms)
        return [day for day in days if self.selection.matches(day.department, day.sites)]

    @cached_property
    def _day_rows(self) -> list[DayRow]:
        return [_day_row(day) for day in self._days]

    def _passages(self, which: sql.ColumnElement[bool]) -> list[PassageRow]:
        """The events that `which` picks, whether or not they count for attendance."""
        void, accepted = corrections.voided(self._corrected), corrections.accepted(self._corrected)
        rows = []
        for time, row in self._events(which):
            event = json.loads(row.json)
            note = "void" if row.id in void else None
            if nearest := event.get("nearest"):
                note = f"nearest: {nearest['person_id']}, at {nearest.get('score')}"
            elif row.type == "spoof":
                note = "spoof, accepted" if row.id in accepted else "spoof"
            rows.append(
                PassageRow(
                    **self._sighting(time, row),
                    access=row.access,
                    reason=event.get("access_reason"),
                    score=event.get("score"),
                    note=note,
                    id=row.id,
                )
            )
        return rows

    def _spoofs(self) -> list[SpoofRow]:
        accepted, rows = corrections.accepted(self._corrected), []
        for time, row in self._events(tables.events.c.type == "spoof"):
            acceptance = accepted.get(row.id)
            rows.append(
                SpoofRow(
                    **self._sighting(time, row),
                    accepted=acceptance is not None,
                    by=acceptance.author if acceptance else None,
                    reason=acceptance.reason if acceptance else None,
                    id=row.id,
                )
            )
        return rows

    def _sighting(self, time: str, row: sql.Row[Any]) -> dict[str, Any]:
        """The columns that every row of an event has: when, who and where."""
        return {
            "time": time,
            "person_id": row.person_id,
            "name": self._name_of(row.person_id),
            "camera": row.camera,
            "site": row.site,
            "direction": row.direction,
        }

    def _events(self, which: sql.ColumnElement[bool]) -> Iterator[tuple[str, sql.Row[Any]]]:
        """The selected events that `which` picks, in order of time, each after its local time."""
        events = tables.events.c
        query = tables.events.select().where(which, events.time_ms.between(*self._span_ms()))
        if self.selection.person_ids:
            query = query.where(events.person_id.in_(self.selection.person_ids))
        for row in self.connection.execute(query.order_by(events.time_ms, events.id)):
            local = self._local_time(row.time_ms, row.site)
            day = local.date()
            if self._is_in_period(day) and self._is_selected(row.person_id, day, [row.site]):
                yield local.isoformat(), row

    @cached_property
    def _corrected(self) -> list[Correction]:
        return corrections.between(self.connection, *self._span_ms())

    def _inside(self) -> list[InsideRow]:
        """Those whose last passage with a direction was an entry, and not too long ago."""
        latest = {move.person_id: move for move in sorted(self._recent_moves())}
        return [
            InsideRow(
                person_id=move.person_id,
                name=self._name_of(move.person_id),
                since=self._local_time(move.time_ms, move.site).isoformat(),
                camera=move.camera,
                site=move.site,
            )
            for move in latest.values()
            if move.direction == "in"
        ]

    def _recent_moves(self) -> Iterator[_Move]:
        """The selected entries and exits that are recent enough for someone to be still inside."""
        span_ms = self.now_ms - LONGEST_STAY_MS, self.now_ms
        passages = queries.counted_passages(
            self.connection,
            queries.known_cameras(self.connection, self.rules),
            corrections.between(self.connection, *span_ms),
            span_ms,
            self.selection.person_ids or None,
        )
        today = local_time(self.now_ms, self.rules.usual.timezone).date()
        for person_id, own in passages.items():
            person = self._people_by_id.get(person_id)
            for each in own:
                if not each.direction:
                    continue
                if not each.added:
                    camera, site = cast(tuple[str, str], (each.camera, each.site))
                    day = self._local_time(each.time_ms, site).date()
                    if self._is_selected(person_id, day, [site]):
                        yield _Move(each.time_ms, person_id, each.direction, camera, site)
                elif person and self._is_selected(person_id, today, person.sites):
                    # A correction names no place, so it counts at the person's first site.
                    site = person.sites[0]
                    yield _Move(each.time_ms, person_id, each.direction, "(correction)", site)

    def _corrections(self) -> list[CorrectionRow]:
        rows = []
        for each in self._corrected:
            person = self._people_by_id.get(each.person_id)
            if not (
                person and self._is_selected(each.person_id, self.selection.last, person.sites)
            ):
                continue
            local = self._local_time(each.time_ms, person.sites[0])
            if self._is_in_period(local.date()):
                rows.append(
                    CorrectionRow(
                        time=local.isoformat(),
                        person_id=each.person_id,
                        name=person.name,
                        kind=each.kind,
                        direction=each.direction,
                        target=each.target,
                        by=each.author,
                        made=self._local_time(each.made_ms, person.sites[0]).isoformat(),
                        reason=each.reason,
                        id=each.id,
                    )
                )
        return rows

    def _is_in_period(self, day: date) -> bool:
        return self.selection.first <= day <= self.selection.last

    def _is_selected(self, person_id: str | None, day: date, sites: Sequence[str]) -> bool:
        """Whether the sites, and the person's department on that day, pass the filters."""
        if person_id is None:
            return self.selection.department is None and self.selection.matches(None, sites)
        return self.selection.matches(self._history.on(person_id, "department", day), sites)

    @cached_property
    def _history(self) -> dated_facts.History:
        """The roster's facts, which are read only if the selection filters by department."""
        facts = () if self.selection.department is None else dated_facts.load(self.connection)
        return dated_facts.History(facts)

    @cached_property
    def _people_by_id(self) -> dict[str, Person]:
        return {person.person_id: person for person in self.people}

    def _name_of(self, person_id: str) -> str | None:
        person = self._people_by_id.get(person_id)
        return person.name if person else None

    def _local_time(self, time_ms: int, site: str) -> datetime:
        return local_time(time_ms, self.rules.site(site).timezone)

    def _span_ms(self) -> tuple[int, int]:
        """The period with a day more on each side, so that it holds the days of every time zone."""
        first, last, zone = self.selection.first, self.selection.last, self.rules.usual.timezone
        check_period(first, last)
        return midnight_ms(first, zone) - DAY_MS, midnight_ms(last + timedelta(1), zone) + DAY_MS


def _day_row(day: Day) -> DayRow:
    first, last, result, schedule = day.stays.first_in, day.stays.last_out, day.result, day.schedule
    inside_ms, break_min = result.inside_ms, None
    if first and last and inside_ms is not None:
        break_min = (last.time_ms - first.time_ms - inside_ms) // MINUTE_MS
    return DayRow(
        day.person.person_id,
        day.person.name,
        day.date.isoformat(),
        result.status,
        first and local_time(first.time_ms, day.zone).isoformat(),
        last and local_time(last.time_ms, day.zone).isoformat(),
        None if inside_ms is None else round(inside_ms / HOUR_MS, 2),
        round(schedule.scheduled_ms / HOUR_MS, 2) if schedule.has_shift else None,
        result.late_min,
        result.left_early_min,
        break_min,
        last and not last.guessed,
        day.department,
        day.shift,
        result.note,
    )


def _counted(day: Day) -> Iterator[CountedRow]:
    person, day_text = day.person, day.date.isoformat()
    for each in day.passages:
        time = local_time(each.time_ms, day.zone).isoformat()
        yield CountedRow(
            person.person_id, person.name, day_text, time, each.direction, each.camera, each.id
        )


def _total(days: list[DayRow]) -> TotalRow:
    counts = Counter(day.status for day in days)
    return TotalRow(
        days[0].person_id,
        days[0].name,
        round(sum(day.hours or 0 for day in days), 2),
        round(sum(day.scheduled_hours or 0 for day in days), 2),
        sum(day.late_min or 0 for day in days),
        sum(day.left_early_min or 0 for day in days),
        **{status: counts[status] for status in get_args(Status)},
    )
