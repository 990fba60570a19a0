"""The attendance feed: check-ins, check-outs and corrections, for an HR system.

It tells the difference between what a day now comes to and what was told of it before, so a late
event or a correction sets the receiver right.
"""

import json
from collections import defaultdict
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta
from typing import Any
from uuid import UUID, uuid4, uuid5

from redis import Redis
from sqlalchemy import Connection

from common.times import DAY_MS, iso_utc
from events.schema import ATTENDANCE
from gallery.people import Person
from records.attendance import corrections
from records.attendance.day_status import MARGIN_MS
from records.attendance.days import Attendance, Day
from records.database import tables
from records.database.backend import insert_new
from records.recorder import touch
from records.settings import Rules

BATCH = 400
PUNCH_IDS = UUID("6f0c2a54-8d0b-4c3e-9a57-d00190570002")


def publish_changes(
    connection: Connection,
    redis: Redis,
    rules: Rules,
    find: Callable[[str], Person | None],
    now_ms: int,
) -> int:
    """Deals with one batch of touched days, and returns its size. `find` gives a Person by id."""
    table = tables.touched
    query = table.select().where(table.c.due_ms <= now_ms).order_by(table.c.time_ms).limit(BATCH)
    rows = connection.execute(query.with_for_update(skip_locked=True)).all()
    # On SQLite this takes the lock, so that only one of two recorders goes on with these rows.
    if not rows or connection.execute(
        table.delete().where(table.c.id.in_([r.id for r in rows]))
    ).rowcount < len(rows):
        connection.rollback()
        return 0
    people: dict[date, set[str]] = defaultdict(set)
    for row in rows:
        people[_utc(row.time_ms).date()].add(row.person_id)
    for day, person_ids in people.items():
        found: list[Person] = list(filter(None, map(find, sorted(person_ids))))
        period = day - timedelta(2), day + timedelta(2)
        days = list(Attendance(connection, rules, found, period, now_ms).days())
        for message in _news(connection, found, days, day, now_ms):
            redis.xadd(ATTENDANCE, {"type": message["type"], "json": json.dumps(message)})
    return len(rows)


def discard_changes(connection: Connection) -> None:
    """For when nobody reads the feed, so that its queue does not grow for ever."""
    connection.execute(tables.touched.delete())


def _news(
    connection: Connection, people: list[Person], days: list[Day], around: date, now_ms: int
) -> list[dict[str, Any]]:
    noon_ms = round(
        datetime(around.year, around.month, around.day, 12, tzinfo=UTC).timestamp() * 1000
    )
    start_ms, end_ms = noon_ms - 3 * DAY_MS // 2, noon_ms + 3 * DAY_MS // 2
    due = {}
    for day in days:
        closes_ms = day.duty.end_ms + (MARGIN_MS if day.duty.timed else 0)
        for punch in day.stays.punches:
            if punch.guessed and punch.direction == "out" and now_ms < closes_ms:
                # At a door used both ways, only the day's end shows which sighting was the last.
                touch(connection, [(day.person.person_id, punch.time_ms)], closes_ms)
            elif start_ms <= punch.time_ms <= end_ms:
                due[day.person.person_id, punch.time_ms, f"check_{punch.direction}"] = day.date

    columns, person_ids = tables.punches.c, [person.person_id for person in people]
    query = tables.punches.select().where(
        columns.person_id.in_(person_ids), columns.time_ms.between(start_ms, end_ms)
    )
    told = {(row.person_id, row.time_ms, row.type): row.id for row in connection.execute(query)}
    wrong = {key: told[key] for key in told.keys() - due.keys() if key[2] != "correction"}
    connection.execute(tables.punches.delete().where(columns.id.in_(wrong.values())))
    news = [
        _message(str(uuid4()), key[0], key[1], "retraction", target=target)
        for key, target in wrong.items()
    ]

    made = [
        each
        for each in corrections.between(connection, start_ms, end_ms)
        if each.person_id in person_ids
    ]
    for each in made:
        if not connection.execute(tables.punches.select().where(columns.id == each.id)).first():
            details = {
                "kind": each.kind,
                "target": each.target,
                "by": each.author,
                "reason": each.reason,
            }
            news.append(_message(each.id, each.person_id, each.time_ms, "correction", **details))
    for key in sorted(due.keys() - told.keys()):
        # The same after a crash, and another once a correction has brought a punch back.
        edition = sum(each.person_id == key[0] for each in made)
        news.append(
            _message(str(uuid5(PUNCH_IDS, repr((key, edition)))), *key, date=due[key].isoformat())
        )
    rows = [
        {
            "id": each["id"],
            "person_id": each["person_id"],
            "type": each["type"],
            "time_ms": each.pop("time_ms"),
        }
        for each in news
    ]
    insert_new(connection, tables.punches, [row for row in rows if row["type"] != "retraction"])
    return news


def _message(key: str, person_id: str, time_ms: int, kind: str, /, **more: Any) -> dict[str, Any]:
    return {
        "id": key,
        "type": kind,
        "time": iso_utc(_utc(time_ms)),
        "time_ms": time_ms,
        "person_id": person_id,
        **more,
    }


def _utc(time_ms: int) -> datetime:
    return datetime.fromtimestamp(time_ms / 1000, UTC)
