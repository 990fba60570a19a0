"""Fills an installation with a workforce and years of its events, coverage and audit entries.

python -m bench.history FOLDER --people 5000 --days 730

A person makes about EVENTS_A_DAY events a day. The same seed gives the same rows on the same date.
"""

import argparse
import random
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import date, datetime, timedelta
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from sqlalchemy import Table

from bench import workforce
from bench.workforce import DEPARTMENTS, HOUR, MINUTE, SHARES, ZONE
from common.times import DAY_MS, now_ms
from doorpost.actions.rosters import ImportOptions, import_file
from doorpost.installation import Installation
from doorpost.settings import load_settings
from engine.arrays import normalised
from events.cameras import CameraRecord
from events.messages import Coverage
from gallery.head import Model
from gallery.photos import StoredPhoto
from records.database import tables
from records.database.backend import Database, file_of
from records.recorder import store_cameras, store_coverage

EVENTS_A_DAY = 2.0
SITES = {"plant": 60, "office": 25, "depot": 15}
"""Of a hundred people."""

CAMERAS: dict[str, dict[str, tuple[str, ...]]] = {
    "plant": {"in": ("plant-in-1", "plant-in-2"), "out": ("plant-out-1", "plant-out-2")},
    "office": {"in": ("office-in",), "out": ("office-out",)},
    "depot": {"in": ("depot-gate",), "out": ("depot-gate",)},
}
UNDIRECTED, WITH_ACCESS_RULES, BADGE_READER = "depot-gate", "office-in", "plant-reader"
FLEXIBLE = workforce.Shift(("08:30-17:00",), 30)
WATCH_DAYS = 3
"""A camera goes down for a minute this often."""

INDEXES_OF_REVISION_6 = (
    *("events_by_kind", "punches_by_time", "corrections_by_person", "changed_months_by_month"),
    *("terms_by_subject", "audit_by_about", "closed_days_with_adjustments"),
)

Row = tuple[Any, ...]
COLUMNS = "time_ms id type camera site person_id direction access margin json nearest_id"


class Member(NamedTuple):
    person_id: str
    department: str
    shift: str
    site: str


def staff(people: int, seed: int = 1) -> list[Member]:
    """Their ids are e0000, e0001 and so on."""
    rng = random.Random(seed)
    shifts = rng.choices([*SHARES], [*SHARES.values()], k=people)
    sites = rng.choices([*SITES], [*SITES.values()], k=people)
    return [Member(f"e{n:04}", rng.choice(DEPARTMENTS), shifts[n], sites[n]) for n in range(people)]


@contextmanager
def installation(
    folder: Path, people: int, days: int, database_url: str | None = None, seed: int = 1
) -> Iterator[Installation]:
    """Opens the folder's installation, and fills it unless that has been done before.

    A `doorpost` command that is run in the folder uses it. Retention deletes none of its rows.
    """
    folder.mkdir(parents=True, exist_ok=True)
    url = f'database_url = "{database_url}"\n' if database_url else ""
    text = workforce.settings().replace("[records]", "[records]\nunknown_retention_days = 20000")
    (path := folder / "doorpost.toml").write_text(f'data_dir = "data"\n{url}{text}')
    own: dict[str, Any] = {"data_dir": folder.absolute() / "data", "redis_url": None}
    own |= {} if database_url else {"database_url": None}
    with Installation(load_settings(path).model_copy(update=own)).opened() as host:
        if not (done := folder / "filled").exists():
            fill(host, people, days, seed)
            done.touch()
        yield host


def fill(host: Installation, people: int, days: int, seed: int = 1) -> None:
    """Needs an empty installation with the shifts of `workforce.settings`. It ends now."""
    members, rng, end_ms = staff(people, seed), random.Random(seed), now_ms()
    today = datetime.now(ZONE).date()
    dates = [today - timedelta(n) for n in reversed(range(days))]
    start_ms = 1000 * workforce.at(dates[0], datetime.min.time())
    model_id = _enrol(host, members, seed)
    watches = [*_watches(start_ms, end_ms)]
    events = _Events(rng, model_id).of_days(members, dates, watches, end_ms)
    _load(host, tables.events, COLUMNS.split(), events)
    entries = _audit_entries(members, start_ms, end_ms, rng)
    _load(host, tables.audit, ["id", "time_ms", "actor", "action", "about", "detail"], entries)
    with host.database.begin() as connection:
        store_cameras(connection, _cameras(start_ms, end_ms))
        store_coverage(connection, watches)


def _enrol(host: Installation, members: Sequence[Member], seed: int) -> str:
    """Each has one random template, and a blank picture. Returns the model's id."""
    model = Model.of(host.active_manifest())
    host.gallery.create(model)
    roster = "id,name,department,shift,sites\n" + "".join(
        f"{m.person_id},Worker {m.person_id[1:]},{m.department},{m.shift},{m.site}\n"
        for m in members
    )
    import_file(host, "bench", roster.encode(), "roster", ImportOptions())
    photo = _grey_photo()
    shape = len(members), model.dimensions
    vectors = normalised(np.random.default_rng(seed).standard_normal(shape, np.float32))
    for person, vector in zip(host.gallery.people(), vectors, strict=True):
        with_face = replace(person, photo_ids=(photo.photo_id,), face_changes_s=(1,))
        head = host.gallery.create(model)
        host.gallery.put(head, with_face, {model: vector[None]}, [photo])
    host.mark_gallery()
    return model.model_id


def _grey_photo() -> StoredPhoto:
    _, jpeg = cv2.imencode(".jpg", np.full((112, 112, 3), 128, np.uint8))
    landmarks_xy = np.array([[38, 52], [74, 52], [56, 72], [42, 92], [71, 92]], "<f4")
    return StoredPhoto("0" * 16, jpeg.tobytes(), landmarks_xy.tobytes())


def _cameras(start_ms: int, end_ms: int) -> Iterable[CameraRecord]:
    return {
        CameraRecord(name, site, name, None if name == UNDIRECTED else way, True, start_ms, end_ms)
        for site, ways in CAMERAS.items()
        for way, names in ways.items()
        for name in names
    }


def _watches(start_ms: int, end_ms: int) -> Iterator[Coverage]:
    """Each break is at 03:00, when few pass."""
    breaks_ms = range(start_ms + 3000 * HOUR, end_ms, WATCH_DAYS * DAY_MS)
    for camera in sorted(each.camera for each in _cameras(start_ms, end_ms)):
        starts_ms = [start_ms - DAY_MS, *(at_ms + 1000 * MINUTE for at_ms in breaks_ms)]
        for up_ms, down_ms in zip(starts_ms, [*breaks_ms, end_ms], strict=True):
            yield Coverage(camera, f"{camera}-{up_ms}", up_ms, max(up_ms, down_ms))


class _Events:
    """Makes rows of COLUMNS. Their JSON is put together as text, which is many times as quick."""

    def __init__(self, rng: random.Random, model_id: str) -> None:
        self._rng, self._model_id, self._punch_ids = rng, model_id, count()

    def of_days(
        self, members: Sequence[Member], dates: list[date], watches: list[Coverage], end_ms: int
    ) -> Iterator[Row]:
        """In order of time."""
        waiting = [*self._outages(watches, end_ms)]
        for day in dates:
            shifts = {name: workforce.shift_on(name, day) for name in SHARES if name}
            shifts[""] = FLEXIBLE if day.weekday() < 5 else None
            parts = {name: shift.parts(day) for name, shift in shifts.items() if shift}
            for member in members:
                if member.shift in parts and self._rng.random() > 0.07:
                    waiting += self._day(member, parts[member.shift])
            until_ms = min(1000 * workforce.at(day + timedelta(1), datetime.min.time()), end_ms)
            yield from sorted(row for row in waiting if row[0] < until_ms)
            waiting = [row for row in waiting if row[0] >= until_ms]

    def _day(self, member: Member, parts: list[workforce.Span]) -> Iterator[Row]:
        for part in parts:
            came, left = workforce.attendance(part, self._rng)
            passages = [(came, "in"), (left, "out")]
            if left - came > 6 * HOUR and self._rng.random() < 0.6:
                lunch = (came + left) // 2
                passages += [(lunch, "out"), (lunch + 25 * MINUTE, "in")]
            for time_s, way in passages:
                yield from self._passage(member, 1000 * time_s + self._rng.getrandbits(9), way)

    def _passage(self, member: Member, time_ms: int, way: str) -> Iterator[Row]:
        luck, who, site = self._rng.random(), member.person_id, member.site
        cameras = CAMERAS[site][way]
        camera = cameras[time_ms % len(cameras)]
        place = time_ms, camera, site, None if camera == UNDIRECTED else way
        if luck < 0.01:
            yield self._face("unknown", *place, None, nearest_id=who)
        elif luck < 0.03 and site == "plant":
            punch_id = next(self._punch_ids)
            more = f'"person_id":"{who}","direction":"{way}","punch_id":"{punch_id}"'
            head, text = self._head("punch", time_ms, BADGE_READER, site)
            yield *head, who, way, None, None, f'{text},{more},"timed_by":"device"}}', None
        else:
            yield self._face("recognized", *place, who)
        if luck > 0.95:
            is_spoof = luck > 0.9995
            kind = "spoof" if is_spoof else "unknown"
            yield self._face(kind, time_ms + 9000, *place[1:], who if is_spoof else None)

    def _face(
        self,
        kind: str,
        time_ms: int,
        camera: str,
        site: str,
        direction: str | None,
        who: str | None,
        nearest_id: str | None = None,
    ) -> Row:
        luck = self._rng.random()
        margin = 0.35 * luck if who else -0.2 * luck
        head, text = self._head(kind, time_ms, camera, site)
        liveness = {"recognized": "live", "unknown": "unchecked", "spoof": "spoof"}[kind]
        text += (
            f',"actionable_until":"{_iso(time_ms + 5000)}","scene":"attendance",'
            f'"direction":{_quoted(direction)},"person_id":{_quoted(who)},'
            f'"score":{0.4 + margin:.4f},"threshold":0.4,"votes":{3 if who else 0},'
            f'"box":[812,301,954,488],"model":"{self._model_id}","liveness":"{liveness}"'
        )
        if nearest_id:
            text += f',"nearest":{{"person_id":"{nearest_id}","score":0.38}}'
        access = None
        if camera == WITH_ACCESS_RULES:
            access = "allowed" if kind == "recognized" and luck > 0.002 else "denied"
            text += f',"access":"{access}"'
        return *head, who, direction, access, margin, text + "}", nearest_id

    def _outages(self, watches: list[Coverage], end_ms: int) -> Iterator[Row]:
        sites = {each.camera: each.site for each in _cameras(0, 0)}
        for watch in watches:
            ends = ("camera_up", watch.start_ms, "connected"), ("camera_down", watch.end_ms, "lost")
            for kind, time_ms, reason in ends[: 1 if watch.end_ms >= end_ms else 2]:
                head, text = self._head(kind, time_ms, watch.camera, sites[watch.camera])
                yield *head, None, None, None, None, f'{text},"reason":"{reason}"}}', None

    def _head(self, kind: str, time_ms: int, camera: str, site: str) -> tuple[Row, str]:
        """The columns that every event has, and the start of its JSON."""
        x = f"{self._rng.getrandbits(128):032x}"
        uuid = f"{x[:8]}-{x[8:12]}-4{x[13:16]}-8{x[17:20]}-{x[20:]}"
        text = f'{{"id":"{uuid}","type":"{kind}","time":"{_iso(time_ms)}"'
        return (time_ms, uuid, kind, camera, site), f'{text},"camera":"{camera}","site":"{site}"'


def _iso(time_ms: int) -> str:
    return f"{_minute(time_ms // 60_000)}{time_ms % 60_000 / 1000:06.3f}Z"


@lru_cache(4096)
def _minute(minutes: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:", time.gmtime(60 * minutes))


def _quoted(text: str | None) -> str:
    return f'"{text}"' if text else "null"


def _audit_entries(
    members: Sequence[Member], start_ms: int, end_ms: int, rng: random.Random
) -> Iterator[Row]:
    """One for every twenty events or so."""
    deeds = {"exported events": 60, "changed a person": 25, "signed in": 14, "added a photo": 1}
    for time_ms in range(start_ms, end_ms, max(10 * DAY_MS // len(members), 1)):
        [action] = rng.choices([*deeds], [*deeds.values()])
        about = rng.choice(members).person_id if "person" in action or "photo" in action else None
        actor = "payroll-system" if "exported" in action else rng.choice(("admin", "ada", "ben"))
        detail = f"{rng.randrange(1, 100)} events" if "exported" in action else ""
        yield (
            f"{time_ms * 10**6:016x}{rng.getrandbits(64):016x}",
            time_ms,
            actor,
            action,
            about,
            detail,
        )


def _load(host: Installation, table: Table, columns: list[str], rows: Iterable[Row]) -> None:
    """Loads the rows by the database's quickest way, and builds the indexes afterwards."""
    names = f"{table.name} ({', '.join(columns)})"
    with host.database.begin() as connection:
        driver: Any = connection.connection.driver_connection
        for index in table.indexes:
            index.drop(connection)
        if file_of(host.database):
            driver.execute("PRAGMA cache_size = -1000000")
            driver.executemany(f"INSERT INTO {names} VALUES ({','.join('?' * len(columns))})", rows)
        else:
            driver.execute("SET LOCAL maintenance_work_mem = '512MB'")
            with driver.cursor().copy(f"COPY {names} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
        for index in table.indexes:
            index.create(connection)
    if not file_of(host.database):  # as its autovacuum would have done over the years
        with host.database.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            connection.exec_driver_sql(f"VACUUM ANALYZE {table.name}")
    host.database.dispose()


def downgrade(database: Database) -> None:
    """Takes the tables back to revision 5, so that the next use migrates them."""
    with database.begin() as connection:
        for name in INDEXES_OF_REVISION_6:
            connection.exec_driver_sql(f"DROP INDEX IF EXISTS {name}")
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '5'")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--people", type=int, default=5000)
    parser.add_argument("--days", type=int, default=90)
    parser.add_argument("--database-url", help="of an empty PostgreSQL database")
    options = parser.parse_args()
    with installation(options.folder, options.people, options.days, options.database_url):
        print(f"Run `doorpost serve` in {options.folder}.")


if __name__ == "__main__":
    main()
