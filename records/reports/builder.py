"""Reports as plain tables, which the command line, the exports and the API all share."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import groupby
from operator import itemgetter
from typing import Any, get_args

import sqlalchemy as sql
from sqlalchemy import Connection

from common.times import DAY_MS, HOUR_MS, local_time, midnight_ms
from gallery.people import Person
from records.attendance import corrections
from records.attendance.day_status import Status
from records.attendance.days import Attendance, Day, check_period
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
    TotalRow,
)
from records.roster import dated_facts
from records.settings import Rules

FOR_REVIEW = ("incomplete", "no_coverage")


@dataclass(frozen=True)
class Report:
    kind: Kind
    rows: Sequence[Row]

    @property
    def columns(self) -> Sequence[str]:
        return ROW_OF[self.kind]._fields


@dataclass(frozen=True)
class Selection:
    first: date
    last: date
    person_ids: Sequence[str] = ()
    department: str | None = None
    site: str | None = None

    def takes(self, department: str | None, sites: Sequence[str | None]) -> bool:
        wanted = (
            self.department is None or self.department.casefold() == (department or "").casefold()
        )
        return wanted and (self.site is None or self.site in sites)


@dataclass(frozen=True)
class Reporter:
    connection: Connection
    rules: Rules
    people: Sequence[Person]
    """Everyone, or those whom the selection names."""
    selection: Selection
    now_ms: int

    def reports(self, kinds: Sequence[Kind]) -> list[Report]:
        needs_days = {"days", "totals", "review", "counted"} & {*kinds}
        days = self._days() if needs_days else []
        rows = [_day_row(day) for day in days]
        makers: dict[Kind, Callable[[], Sequence[Row]]] = {
            "days": lambda: rows,
            "totals": lambda: [_total(list(own)) for _, own in groupby(rows, itemgetter(0))],
            "review": lambda: [row for row in rows if row.status in FOR_REVIEW],
            "counted": lambda: [row for day in days for row in _counted(day)],
            "passages": lambda: self._passages(tables.events.c.type.in_(["recognized", "unknown"])),
            "denials": lambda: self._passages(tables.events.c.access == "denied"),
            "corrections": self._corrections,
            "inside": self._inside,
        }
        return [Report(kind, makers[kind]()) for kind in kinds]

    def _days(self) -> list[Day]:
        period = self.selection.first, self.selection.last
        days = Attendance(self.connection, self.rules, self.people, period, self.now_ms).days()
        return [day for day in days if self.selection.takes(day.department, day.sites)]

    def _passages(self, which: sql.ColumnElement[bool]) -> list[PassageRow]:
        void = corrections.voided(corrections.between(self.connection, *self._span_ms()))
        rows = []
        for row, local, name in self._events(which, *self._span_ms()):
            if self.selection.first <= local.date() <= self.selection.last:
                event, note = json.loads(row.json), "void" if row.id in void else None
                who = row.person_id, name
                where = row.camera, row.site, row.direction
                verdict = row.access, event.get("access_reason"), event.get("score")
                rows.append(PassageRow(local.isoformat(), *who, *where, *verdict, note, row.id))
        return rows

    def _inside(self) -> list[InsideRow]:
        """Those whose last passage with a direction was inwards, and not too long ago."""
        span_ms, events = (self.now_ms - LONGEST_STAY_MS, self.now_ms), tables.events.c
        made = corrections.between(self.connection, *span_ms)
        void, names = corrections.voided(made), {each.person_id: each.name for each in self.people}
        left_out = [post.camera for post in self.rules.cameras if not post.attendance]
        which = (
            events.person_id.is_not(None)
            & events.direction.is_not(None)
            & events.camera.not_in(left_out)
        )
        moves = [
            (row.time_ms, row.person_id, row.direction, row.camera, row.site)
            for row, _, _ in self._events(which, *span_ms)
            if row.id not in void
        ]
        today = local_time(self.now_ms, self.rules.usual.timezone).date()
        sites = {who: each.sites[0] for who, each in self._selected(today).items()}
        moves += [
            (each.time_ms, each.person_id, each.direction, "(correction)", sites[each.person_id])
            for each in made
            if each.kind == "add"
            and each.id not in void
            and each.direction
            and each.person_id in sites
        ]
        last = {move[1]: move for move in sorted(moves)}
        return [
            InsideRow(
                who,
                names.get(who),
                local_time(time_ms, self.rules.site(site).timezone).isoformat(),
                camera,
                site,
            )
            for time_ms, who, direction, camera, site in last.values()
            if direction == "in"
        ]

    def _corrections(self) -> list[CorrectionRow]:
        people, rows = self._selected(self.selection.last), []
        for each in corrections.between(self.connection, *self._span_ms()):
            if person := people.get(each.person_id):
                zone = self.rules.site(person.sites[0]).timezone
                local, made = local_time(each.time_ms, zone), local_time(each.made_ms, zone)
                if self.selection.first <= local.date() <= self.selection.last:
                    who = each.person_id, person.name
                    what = each.kind, each.direction, each.target
                    why = each.author, made.isoformat(), each.reason
                    rows.append(
                        CorrectionRow._make((local.isoformat(), *who, *what, *why, each.id))
                    )
        return rows

    def _selected(self, day: date) -> dict[str, Person]:
        history = dated_facts.History(
            dated_facts.load(self.connection) if self.selection.department else ()
        )
        return {
            each.person_id: each
            for each in self.people
            if self.selection.takes(history.on(each.person_id, "department", day), each.sites)
        }

    def _span_ms(self) -> tuple[int, int]:
        """Wide enough for every site's calendar."""
        first, last, zone = self.selection.first, self.selection.last, self.rules.usual.timezone
        check_period(first, last)
        return midnight_ms(first, zone) - DAY_MS, midnight_ms(last + timedelta(1), zone) + DAY_MS

    def _events(
        self, which: sql.ColumnElement[bool], start_ms: int, end_ms: int
    ) -> Iterable[tuple[Any, Any, str | None]]:
        """Each selected row, with its local time and the person's name."""
        columns, names = tables.events.c, {each.person_id: each.name for each in self.people}
        query = tables.events.select().where(which, columns.time_ms.between(start_ms, end_ms))
        if self.selection.person_ids:
            query = query.where(columns.person_id.in_(self.selection.person_ids))
        history = dated_facts.History(
            dated_facts.load(self.connection) if self.selection.department else ()
        )
        for row in self.connection.execute(query.order_by(columns.time_ms, columns.id)):
            local = local_time(row.time_ms, self.rules.site(row.site).timezone)
            if self.selection.takes(
                history.on(row.person_id, "department", local.date()), [row.site]
            ):
                yield row, local, names.get(row.person_id)


def _day_row(day: Day) -> DayRow:
    first, last, judgement = day.stays.first_in, day.stays.last_out, day.judgement
    inside_ms, break_min = judgement.inside_ms, None
    if first and last and inside_ms is not None:
        break_min = (last.time_ms - first.time_ms - inside_ms) // 60_000
    return DayRow(
        day.person.person_id,
        day.person.name,
        day.date.isoformat(),
        judgement.status,
        first and local_time(first.time_ms, day.zone).isoformat(),
        last and local_time(last.time_ms, day.zone).isoformat(),
        None if inside_ms is None else round(inside_ms / HOUR_MS, 2),
        round(day.duty.scheduled_ms / HOUR_MS, 2) if day.duty.timed else None,
        judgement.late_min,
        judgement.left_early_min,
        break_min,
        last and not last.guessed,
        day.department,
        day.shift,
        judgement.note,
    )


def _counted(day: Day) -> Iterator[CountedRow]:
    who, on = (day.person.person_id, day.person.name), day.date.isoformat()
    for each in day.passages:
        at = local_time(each.time_ms, day.zone).isoformat()
        yield CountedRow(*who, on, at, each.direction, each.camera, each.id)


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
