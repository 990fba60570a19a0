"""After a wipe, SQLite's files hold no byte of a deleted row, and every row that was kept."""

import json
import random
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import sqlalchemy as sql

from records import audit, erased_people
from records.database import backend, integrity, tables, wiping
from records.errors import RecordsError
from tests.support.records import column, hint, open_database, stored_bytes

PEOPLE = [f"person-{n:03}-id" for n in range(60)]
ENDLESS = (
    "WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x FROM n) SELECT count(*) FROM n, clock"
)


def add_events(connection, count, rng):
    rows = []
    for _ in range(count):
        who, is_hint = rng.choice(PEOPLE), rng.random() < 0.5
        text = json.dumps({"nearest": hint(who)} if is_hint else [who] * rng.choice((3, 9, 400)))
        row = {"id": f"{rng.getrandbits(64):x}", "time_ms": rng.randrange(10**6), "json": text}
        named = {"person_id": None if is_hint else who, "nearest_id": who if is_hint else None}
        rows.append(row | named | {"type": "unknown" if is_hint else "recognized"})
    connection.execute(tables.events.insert(), rows)


@pytest.fixture
def used(tmp_path):
    """A database whose pages have been split and merged, before it was upgraded and after."""
    engine, rng = backend.engine_for(tmp_path / "records.sqlite"), random.Random(1)
    backend.create_file(engine)
    with backend.changing_tables(engine) as connection:
        backend.migrate(connection, "5")
        add_events(connection, 2500, rng)
        deeds = [("changed", who, f"{who} " * rng.randrange(30)) for who in PEOPLE * 5]
        audit.add_all(connection, 1, "kim", deeds)
        connection.execute(tables.events.delete().where(tables.events.c.time_ms < 500_000))
    backend.prepare(engine, must_exist=True)
    with engine.begin() as connection:
        add_events(connection, 1000, rng)
    yield engine
    engine.dispose()


def erase(engine, people):
    with engine.begin() as connection:
        for who in people:
            erased_people.delete_person(connection, who)


def found_of(people, engine):
    everything = stored_bytes(engine)
    return [who for who in people if who.removeprefix("person").encode() in everything]


def empty_log(engine):
    with engine.connect() as connection:
        assert connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar() == 0


def test_it_wipes_the_copies_that_secure_delete_leaves_and_writes_few_pages(used):
    gone = PEOPLE[::2]
    erase(used, gone)
    empty_log(used)
    before, kept = stored_bytes(used), column(used, tables.events.c.json)
    assert found_of(gone, used)
    wiping.wipe(used)
    assert found_of(PEOPLE, used) == PEOPLE[1::2]
    integrity.check(used)
    assert column(used, tables.events.c.json) == kept
    size = backend.file_of(used).stat().st_size
    pages = [slice(-start - 4096, -start or None) for start in range(0, size, 4096)]
    after = stored_bytes(used)
    assert sum(before[page] != after[page] for page in pages) < len(pages) / 4


def test_a_busy_writer_loses_nothing_and_writes_no_old_page_back(used):
    done, rng = threading.Event(), random.Random(2)

    def write():
        with used.connect() as connection:
            connection.exec_driver_sql("PRAGMA cache_size = 100000")
            count, is_last = 0, False
            while not is_last:
                count, is_last = count + 1, done.wait(0.002)
                connection.exec_driver_sql("PRAGMA integrity_check").all()  # caches every page
                row = {"id": f"new {count}", "time_ms": 1, "type": "new", "json": "{}"}
                connection.execute(tables.events.insert(), row | {"person_id": rng.choice(stay)})
                connection.commit()
        return count

    gone, stay = PEOPLE[::2], PEOPLE[1::2]
    erase(used, gone)
    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(write)
        try:
            wiping.wipe(used)
        finally:
            done.set()
    assert column(used, tables.events.c.type).count("new") == writing.result()
    assert found_of(gone, used) == []
    integrity.check(used)


def test_a_file_that_an_admin_has_analysed_or_made_to_shrink_is_wiped_too(used):
    with closing(sqlite3.connect(backend.file_of(used))) as db:
        db.executescript(
            "PRAGMA auto_vacuum = FULL; VACUUM; ANALYZE; PRAGMA writable_schema = ON;"
            "CREATE TABLE IF NOT EXISTS sqlite_stat4 (tbl, idx, neq, nlt, ndlt, sample);"
            f"INSERT INTO sqlite_stat4 (sample) VALUES ('{PEOPLE[0]}');"
        )
    erase(used, PEOPLE[::2])
    wiping.wipe(used)
    assert found_of(PEOPLE, used) == PEOPLE[1::2]
    integrity.check(used)


def test_a_reader_that_stays_makes_it_fail(used, monkeypatch):
    monkeypatch.setattr(wiping, "BUSY_S", 0)
    with closing(sqlite3.connect(backend.file_of(used))) as db:
        reading = db.execute("SELECT * FROM events")
        erase(used, PEOPLE[:1])
        with pytest.raises(RecordsError, match="keeps reading"):
            wiping.wipe(used)
        reading.close()


def test_a_long_read_gives_way_and_then_begins_again(used):
    began, attempts = threading.Event(), []

    def read(connection):
        attempts.append(1)
        if not began.is_set():
            connection.connection.driver_connection.set_progress_handler(began.set, 1000)
            connection.exec_driver_sql(ENDLESS).all()

    with ThreadPoolExecutor(1) as pool:
        reading = pool.submit(wiping.read_giving_way, used, read)
        began.wait()
        erase(used, PEOPLE[:1])
        wiping.wipe(used)
        reading.result()
    assert (len(attempts), found_of(PEOPLE[:1], used)) == (2, [])


def test_postgresql_s_statistics_forget_them(postgres_url):
    def quoted():
        with engine.connect() as connection:
            query = "SELECT pg_stats::text FROM pg_stats WHERE tablename = 'events'"
            return PEOPLE[0] in "".join(connection.scalars(sql.text(query)))

    engine = open_database(postgres_url)
    with engine.begin() as connection:
        add_events(connection, 500, random.Random(1))
        connection.exec_driver_sql("ANALYZE events")
    erase(engine, PEOPLE[:1])
    assert quoted()
    wiping.wipe(engine)
    assert not quoted()
    engine.dispose()
