"""The attendance feed: check-ins, check-outs and corrections, for an HR system.

Each new passage or correction queues its time. The feed works out the days around that time again,
compares their punches with those that it has published, and publishes the difference. So a late
event or a correction reaches the receiver as a retraction and a new punch.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import UTC, date, datetime, timedelta
from typing import Any, NamedTuple
from uuid import UUID, uuid4, uuid5

from redis import Redis
from sqlalchemy import Connection

from common.spans import Span
from common.times import iso_utc
from events.schema import ATTENDANCE
from gallery.people import Person
from records.attendance import corrections, queries
from records.attendance.corrections import Correction
from records.attendance.timeline import Timeline
from records.attendance.work import SPELL_GAP_MS
from records.database import tables
from records.database.backend import insert_new
from records.recorder import queue_for_feed
from records.settings import Rules

BATCH = 400
PUNCH_IDS = UUID("6f0c2a54-8d0b-4c3e-9a57-d00190570002")

Punch = tuple[str, int, str]
"""A person's id, a time in ms, and a type such as `check_in`. Its repr goes into a message's id."""
Details = Mapping[str, str | bool | None]


class _Message(NamedTuple):
    """One entry of the feed."""

    id: str
    person_id: str
    time_ms: int
    type: str
    details: Details

    def as_json(self) -> str:
        head = {"id": self.id, "type": self.type, "time": iso_utc(_utc(self.time_ms))}
        return json.dumps({**head, "person_id": self.person_id, **self.details})

    def as_row(self) -> dict[str, str | int]:
        return {column.name: getattr(self, column.name) for column in tables.punches.c}


def publish_changes(
    connection: Connection,
    redis: Redis,
    rules: Rules,
    find: Callable[[str], Person | None],
    now_ms: int,
) -> int:
    """Works off one batch of the queue, and returns its size. `find` looks up a person by id."""
    rows = _take_batch(connection, now_ms)
    ids_by_day: dict[date, set[str]] = defaultdict(set)
    for row in rows:
        ids_by_day[_utc(row.time_ms).date()].add(row.person_id)
    for day, person_ids in ids_by_day.items():
        people = [person for person in map(find, sorted(person_ids)) if person]
        first, last = day - timedelta(1), day + timedelta(1)
        attendance = queries.Reader(connection, rules, now_ms).attendance(people, first, last)
        span_ms = queries.span_of(first, last)
        punches = _settled_punches(connection, attendance.timelines.values(), span_ms, now_ms)
        for message in _record_changes(connection, people, punches, span_ms):
            redis.xadd(ATTENDANCE, {"type": message.type, "json": message.as_json()})
    return len(rows)


def discard_changes(connection: Connection) -> None:
    """Empties the queue, which would grow for ever while nobody reads the feed."""
    connection.execute(tables.touched.delete())


def _take_batch(connection: Connection, now_ms: int) -> Sequence[Any]:
    """Removes due rows from the queue. Returns none if another recorder took any of them first."""
    queue = tables.touched
    query = queue.select().where(queue.c.due_ms <= now_ms).order_by(queue.c.time_ms).limit(BATCH)
    rows = connection.execute(query.with_for_update(skip_locked=True)).all()
    # SQLite has no row locks. There the deletion takes the lock, and its count shows who won.
    deletion = queue.delete().where(queue.c.id.in_([row.id for row in rows]))
    if rows and connection.execute(deletion).rowcount == len(rows):
        return rows
    connection.rollback()
    return []


def _settled_punches(
    connection: Connection, timelines: Iterable[Timeline], span_ms: Span, now_ms: int
) -> dict[Punch, Details]:
    """The punches in the span. One that may yet change is queued for later."""
    punches: dict[Punch, Details] = {}
    for timeline in timelines:
        person_id = timeline.person.person_id
        for n, stays in timeline.by_day.items():
            schedule = timeline.schedules[n]
            for punch in (end for stay in stays for end in (stay.entry, stay.exit) if end):
                if punch.source == "schedule" or not span_ms[0] <= punch.time_ms <= span_ms[1]:
                    continue
                # At a door used both ways, only the day's end shows which sighting was the last.
                due_ms = schedule.closes_ms
                if punch.time_ms > due_ms:
                    due_ms = punch.time_ms + SPELL_GAP_MS
                if punch.guessed and punch.direction == "out" and now_ms < due_ms:
                    queue_for_feed(connection, [(person_id, punch.time_ms)], due_ms)
                    continue
                details: Details = {"date": schedule.date.isoformat()}
                mark = {"estimated": True} if punch.source == "estimate" else {}
                punches[person_id, punch.time_ms, f"check_{punch.direction}"] = {**details, **mark}
    return punches


def _record_changes(
    connection: Connection,
    people: Sequence[Person],
    punches: Mapping[Punch, Details],
    span_ms: Span,
) -> list[_Message]:
    """Updates the table of what is published, and returns the messages that say what changed."""
    table, person_ids = tables.punches, [person.person_id for person in people]
    query = table.select().where(
        table.c.person_id.in_(person_ids), table.c.time_ms.between(*span_ms)
    )
    rows = connection.execute(query).all()
    published = {(r.person_id, r.time_ms, r.type): r.id for r in rows if r.type != "correction"}
    wrong = {punch: published[punch] for punch in sorted(published.keys() - punches.keys())}
    connection.execute(table.delete().where(table.c.id.in_(wrong.values())))
    retractions = [
        _Message(str(uuid4()), person_id, time_ms, "retraction", {"target": target})
        for (person_id, time_ms, _), target in wrong.items()
    ]

    corrected = corrections.between(connection, *span_ms, person_ids)
    published_ids = {row.id for row in rows}
    additions = [_correction_message(each) for each in corrected if each.id not in published_ids]
    for punch in sorted(punches.keys() - published.keys()):
        # A punch keeps its id if a crash makes us publish it twice. Counting the corrections gives
        # it a new id when one of them brings it back after a retraction.
        correction_count = sum(each.person_id == punch[0] for each in corrected)
        punch_id = str(uuid5(PUNCH_IDS, repr((punch, correction_count))))
        additions.append(_Message(punch_id, *punch, punches[punch]))
    insert_new(connection, table, [message.as_row() for message in additions])
    return retractions + additions


def _correction_message(made: Correction) -> _Message:
    details = {"kind": made.kind, "target": made.target, "by": made.author, "reason": made.reason}
    return _Message(made.id, made.person_id, made.time_ms, "correction", details)


def _utc(time_ms: int) -> datetime:
    return datetime.fromtimestamp(time_ms / 1000, UTC)
