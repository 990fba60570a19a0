"""Pages and retention give the right rows, for work that does not grow with the record."""

import json
import random
from contextlib import contextmanager
from datetime import UTC
from itertools import product

import pytest
import sqlalchemy as sql

from common.times import DAY_MS, HOUR_MS, MINUTE_MS, iso_utc, local_time
from doorpost.actions import event_log
from doorpost.actions.rosters import ImportOptions, import_file
from doorpost.runtime.housekeeping import Housekeeping
from records import erased_people, event_queries, retention
from records.database import backend, tables
from records.database.backend import file_of
from records.roster import dated_facts
from records.roster.dated_facts import DatedFact
from records.scope import EVERYONE, Scope
from records.settings import RecordsSettings
from tests.support.records import column, ms, stored_bytes

NOW_MS, ALWAYS = ms("2026-03-02T08:00"), (0, 2**60)
SITES = {"in": "plant", "gate": "depot", "side in": "plant", "in 2": "plant 2", None: None}
DEPARTMENTS = {"ana": "Sales", "bo": "Sales", "cy": "Stores", "left": "Closed"}


def event(number, time_ms, kind="recognized", camera="in", person_id="ana", access=None):
    row = {"id": f"e{number:06}", "time_ms": time_ms, "type": kind, "camera": camera}
    row |= {"site": SITES[camera], "person_id": person_id, "access": access}
    return row | {"json": json.dumps(row | {"time": iso_utc(local_time(time_ms, UTC))})}


def store(database, rows):
    with database.begin() as connection:
        connection.execute(tables.events.insert(), rows)
        connection.execute(tables.terms.delete())
        dated_facts.add(connection, [DatedFact(k, "department", v) for k, v in DEPARTMENTS.items()])
        if not file_of(database):
            connection.exec_driver_sql("ANALYZE events")


def all_pages(connection, equal, scope, limit, span_ms=ALWAYS):
    before = None
    while True:
        page, before = event_queries.page(connection, equal, span_ms, before, limit, scope)
        yield [each["id"] for each in page]
        if before is None:
            return


@pytest.mark.long
def test_pages_hold_what_going_through_all_events_finds(database, monkeypatch):
    monkeypatch.setattr(event_queries, "MAX_ENTRIES", 20)
    rng = random.Random(1)
    choices = ("recognized", "spoof"), [*SITES], [*DEPARTMENTS, None], (None, "denied")
    rows = [event(n, rng.randrange(80) ** 4, *map(rng.choice, choices)) for n in range(250)]
    store(database, rows)
    rows.sort(key=lambda row: (row["time_ms"], row["id"]), reverse=True)
    keys = "type", "camera", "site", "person_id", "access"
    values = product((None, "spoof"), (None, "in"), (None, "plant"), (None, "bo"), (None, "denied"))
    scopes = (
        EVERYONE,
        Scope(("sales",)),
        Scope((), ("depot", "plant")),
        Scope(("Stores",), ("depot",)),
    )
    with database.connect() as connection:
        for each, scope in product(values, scopes):
            equal = dict(zip(keys, each, strict=True))
            since_ms, until_ms = span_ms = rng.choice((ALWAYS, (10**4, 70**4)))
            wanted = [
                row["id"]
                for row in rows
                if all(value in (None, row[key]) for key, value in equal.items())
                if scope.allows(DEPARTMENTS.get(row["person_id"]), [row["site"]])
                if since_ms <= row["time_ms"] <= until_ms
            ]
            pages = [*all_pages(connection, equal, scope, 17, span_ms)]
            assert [event_id for page in pages for event_id in page] == wanted
            assert scope.departments or {*map(len, pages[:-1])} <= {17}


@contextmanager
def counting_work(database):
    """Yields a list, which gets the steps of SQLite's machine or the rows that PostgreSQL read."""
    work = []

    def rows_read(connection):
        query = "SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class WHERE relname ~ %s"
        return connection.execute(query, ["^events"]).fetchone()[0]

    def before(connection, *_):
        driver = connection.connection.driver_connection
        if file_of(database):
            driver.set_progress_handler(lambda: work.append(10), 10)
        else:
            work.append(-rows_read(driver))

    def after(connection, *_):
        if not file_of(database):
            work.append(rows_read(connection.connection.driver_connection))

    listeners = {"before_cursor_execute": before, "after_cursor_execute": after}
    for name, listener in listeners.items():
        sql.event.listen(database, name, listener)
    yield work
    for name, listener in listeners.items():
        sql.event.remove(database, name, listener)
    database.dispose()


def first_page(scope=EVERYONE, before=None, **equal):
    return lambda connection: event_queries.page(connection, equal, ALWAYS, before, 10, scope)


def test_no_query_does_more_work_for_more_events(database, monkeypatch):
    def crowd(numbers):
        """`in` and ana are busy now. The gate and `left` were as busy, and stopped long ago."""
        recent = [event(2 * n, NOW_MS - n * HOUR_MS) for n in numbers]
        old = (NOW_MS - 300 * DAY_MS - n * HOUR_MS for n in numbers)
        return recent + [
            event(2 * n + 1, at_ms, "unknown" if n % 2 else "spoof", "gate", "left", "denied")
            for n, at_ms in zip(numbers, old, strict=True)
        ]

    def work_of(job):
        with counting_work(database) as work, database.connect() as connection:
            job(connection)
        return sum(work)

    monkeypatch.setattr(event_queries, "MAX_ENTRIES", 50)
    long_kept = RecordsSettings(unknown_retention_days=730)
    jobs = {
        "all": first_page(),
        "deep": first_page(before=(NOW_MS - 200 * HOUR_MS, "e")),
        "a type that never occurs": first_page(type="punch"),
        "a camera that has gone": first_page(camera="gate"),
        "two that never meet": first_page(type="recognized", access="denied"),
        "a site": first_page(Scope((), ("depot",))),
        "a department that has gone": first_page(Scope(("Closed",))),
        "a department elsewhere": first_page(Scope(("Closed",)), camera="in"),
        "ids": erased_people.stored_ids,
        "advice": lambda connection: event_queries.weakly_matched(connection, NOW_MS - DAY_MS, 9),
        "retention": lambda _: [*retention.expire_rows(database, long_kept, NOW_MS)],
    }
    store(database, crowd(range(400)))
    small = {name: work_of(job) for name, job in jobs.items()}
    store(database, crowd(range(400, 4000)))
    large = {name: work_of(job) for name, job in jobs.items()}
    assert min(small.values()) > 0
    assert {name: (small[name], n) for name, n in large.items() if n > 2 * small[name]} == {}


def test_retention_commits_a_backlog_in_batches_and_may_stop_after_any(database, monkeypatch):
    monkeypatch.setattr(retention, "BATCH", 10)
    ages = {"recognized": (731, 100), "unknown": (731, 100, 89)}
    dated = [(NOW_MS - days * DAY_MS, kind) for kind in ages for days in ages[kind]] * 15
    rows = [event(n, *each, camera=[*SITES][n // 5 % 5]) for n, each in enumerate(dated)]
    store(database, rows)
    left = len(rows)
    while count := next(retention.expire_rows(database, RecordsSettings(), NOW_MS), 0):
        left -= count
        assert count <= 10
        assert len(column(database, tables.events.c.id)) == left
    with database.connect() as connection:
        kept = {(row.type, row.time_ms) for row in connection.execute(tables.events.select())}
    assert (left, kept) == (
        30,
        {("recognized", NOW_MS - 100 * DAY_MS), ("unknown", NOW_MS - 89 * DAY_MS)},
    )


def test_housekeeping_waits_out_a_long_reader_and_wipes_what_has_expired(site, monkeypatch):
    monkeypatch.setattr(retention, "BATCH", 10)
    monkeypatch.setattr(backend, "LONG_LOG_PAGES", 0)
    store(site.database, [event(n, n) for n in range(30)])
    with site.database.connect() as connection:
        reading = connection.execute(tables.events.select())
        assert not Housekeeping(site).expire()
        assert len(column(site.database, tables.events.c.id)) == 20
        reading.close()
    assert Housekeeping(site).expire()
    assert column(site.database, tables.events.c.id) == []
    assert b"e000029" in stored_bytes(site.database)
    assert Housekeeping(site).wipe()
    assert b"e000029" not in stored_bytes(site.database)


@pytest.mark.parametrize("apart_ms", [100, 7000, HOUR_MS])
def test_a_limited_page_ends_early_and_its_cursor_tells_of_no_hidden_event(
    site, monkeypatch, apart_ms
):
    def page(before):
        return event_log.page_of_events(limited, None, {}, ALWAYS, before, 4)

    monkeypatch.setattr(event_log, "LATER_BATCH", 5)
    import_file(site, "test", b"id,sites\nana,plant\nbo,depot", "", ImportOptions())
    times_ms = range(NOW_MS, NOW_MS + 60 * apart_ms, apart_ms)
    rows = [event(n, at, person_id="bo" if n % 13 else "ana") for n, at in enumerate(times_ms)]
    store(site.database, rows)
    limited = site.limited_to(Scope((), ("plant",)))
    pages = [page(None)]
    while before := pages[-1][1]:
        pages.append(page(before))
    seen = [each["id"] for events, _ in pages for each in events]
    assert seen == [row["id"] for row in rows[::13]][::-1]
    assert len(pages[0][0]) < 4
    for _, (time_ms, event_id) in pages[:-1]:
        assert event_id in seen or (time_ms % MINUTE_MS, event_id) == (0, "-")
