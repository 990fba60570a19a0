"""Events and coverage put into Redis, as workers would have put them."""

import json
import subprocess
from datetime import datetime
from uuid import uuid4
from zoneinfo import ZoneInfo

import sqlalchemy as sql

from common.times import iso_utc
from events.cameras import CameraRecord, register
from records.database.backend import engine_for, file_of, prepare
from records.database.integrity import files_of

BERLIN = ZoneInfo("Europe/Berlin")


def at(text):
    """A time from ISO 8601, in Berlin unless it has an offset."""
    moment = datetime.fromisoformat(text)
    return moment if moment.tzinfo else moment.replace(tzinfo=BERLIN)


def ms(text):
    return round(at(text).timestamp() * 1000)


def passed(redis, person_id, time, direction=None, camera=None, **more):
    """Publishes a passage, and returns its event. A `person_id` of None is a stranger."""
    event = {
        "id": str(uuid4()),
        "type": "recognized" if person_id else "unknown",
        "time": iso_utc(at(time) if isinstance(time, str) else time),
        "camera": camera or direction or "door",
        "site": "default",
        "person_id": person_id,
        "direction": direction,
    } | more
    redis.xadd("doorpost:events", {"type": event["type"], "json": json.dumps(event)})
    return event


def open_database(url):
    engine = engine_for(url)
    prepare(engine, must_exist=False)
    return engine


def column(database, wanted):
    """All values of one column, sorted."""
    with database.connect() as connection:
        return sorted(connection.scalars(sql.select(wanted)), key=str)


def stored_bytes(database):
    """SQLite's files. Another program reads them, as closing one here would drop SQLite's locks."""
    command = ["cat", *files_of(file_of(database))]
    return subprocess.run(command, capture_output=True, check=True).stdout


def watched(redis, camera, start, end, direction=None, entrance=None, attendance=True):
    """Registers a camera, and gives it coverage from `start` to `end`."""
    register(
        redis,
        [
            CameraRecord(
                camera, "default", entrance or camera, direction, attendance, ms(start), ms(end)
            )
        ],
    )
    redis.zadd(f"doorpost:coverage:{camera}", {f"{ms(start)}:{uuid4().hex}": ms(end)})


def hint(person_id):
    """The `nearest` of an unknown."""
    return {"person_id": person_id, "score": 0.48}
