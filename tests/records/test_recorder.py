import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from common.times import DAY_MS
from events import consumer_groups
from events.consumer_groups import ConsumerGroup
from gallery.access import Permit
from records import retention
from records.database import tables
from records.errors import RecordsError
from records.recorder import Recorder
from records.settings import RecordsSettings
from tests.support.command import names
from tests.support.records import column, ms, open_database, passed, watched

STREAM = "doorpost:events"


@pytest.mark.filterwarnings("ignore:.*expression-based index")
def test_migrations_give_the_tables_and_a_newer_format_is_refused(database_url):
    first = open_database(database_url)
    with first.begin() as connection:
        # Alembic cannot compare expressions. The tests of what a page costs need that index.
        options = {"include_object": lambda _, name, *__: name != "events_by_kind"}
        context = MigrationContext.configure(connection, opts=options)
        assert compare_metadata(context, tables.metadata) == []
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '999'")
    with pytest.raises(RecordsError, match="newer Doorpost"):
        open_database(database_url)


@pytest.mark.parametrize("step", ["read", "acknowledge"])
def test_each_event_is_stored_once_wherever_a_recorder_dies(redis, database, monkeypatch, step):
    events = [passed(redis, f"p{n}", "2026-03-02T08:00") for n in range(5)]
    redis.xadd(STREAM, {"type": "recognized", "json": json.dumps(events[0])})
    real = getattr(ConsumerGroup, step)

    def dies(*arguments, **options):
        if step == "read":
            real(*arguments, **options)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(ConsumerGroup, step, dies)
        Recorder(redis, database).catch_up()
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: Recorder(redis, database).catch_up(), range(3)))
    assert column(database, tables.events.c.id) == sorted(event["id"] for event in events)
    assert consumer_groups.oldest_unread_ms(redis, STREAM) == {consumer_groups.RECORDER: None}


def test_malformed_entries_are_set_aside_and_hold_up_nothing(redis, database):
    good = passed(redis, "张伟", "2026-03-02T08:00", type="of_a_later_version")
    bad = [{"id": 5}, {"time": "2026-03-02T08:00"}, {"person_id": "a\0b"}, {"person_id": ["x"]}]
    bad += [{"time": "0001-01-01T00:00Z"}, {"type": "recognized", "person_id": None}]
    bad += [{"type": "spoof", "person_id": None}, {"nearest": "ana"}, {"nearest": {}}]
    for text in (b"\xff{", "[]", "[" * 100_000, *(json.dumps(good | each) for each in bad)):
        redis.xadd(STREAM, {"json": text})
    redis.xadd(STREAM, {"other": "field"})
    passed(redis, "bo", "2026-03-02T08:00")
    Recorder(redis, database).catch_up()
    assert column(database, tables.events.c.person_id) == ["bo", "张伟"]
    assert len(column(database, tables.rejects.c.id)) == 13


def test_it_goes_on_after_redis_is_emptied_and_keeps_the_coverage(redis, database):
    recorder = Recorder(redis, database)
    watched(redis, "door", "2026-03-02T00:00", "2026-03-02T09:00")
    recorder.catch_up()
    redis.flushall()
    passed(redis, "ana", "2026-03-02T08:00")
    recorder.catch_up()
    assert column(database, tables.events.c.person_id) == ["ana"]
    assert column(database, tables.coverage.c.end_ms) == [ms("2026-03-02T09:00")]


def test_trimming_waits_for_every_group_up_to_the_cap(redis):
    for number in range(1, 11):
        redis.xadd(STREAM, {"json": "{}"}, id=f"{number}-0")
    quick, slow = ConsumerGroup(redis, STREAM, "quick"), ConsumerGroup(redis, STREAM, "slow")
    quick.acknowledge(quick.read(10, wait=False))
    slow.acknowledge(slow.read(5, wait=False)[:3])
    assert (consumer_groups.trim(redis, STREAM, before_ms=2, cap=100), redis.xlen(STREAM)) == (
        [],
        9,
    )
    assert (consumer_groups.trim(redis, STREAM, before_ms=99, cap=100), redis.xlen(STREAM)) == (
        [],
        7,
    )
    assert (consumer_groups.trim(redis, STREAM, before_ms=99, cap=4), redis.xlen(STREAM)) == (
        ["slow"],
        4,
    )


def test_retention_is_shorter_for_strangers(redis, database):
    for who, day in (
        ("old", "2024-01-01"),
        ("kept", "2025-06-01"),
        (None, "2025-06-01"),
        (None, "2026-02-01"),
    ):
        passed(redis, who, f"{day}T08:00")
    Recorder(redis, database).catch_up()
    list(retention.expire_rows(database, RecordsSettings(), ms("2026-03-02T08:00")))
    assert column(database, tables.events.c.person_id) == [None, "kept"]


def test_the_grace_before_retirement_starts_no_earlier_than_the_import():
    imported_ms = ms("2026-03-02T08:00")
    permits = {
        "mistyped": Permit(valid_until="2016-03-31", limited_s=imported_ms / 1000),
        "leaving": Permit(valid_until="2026-03-31", limited_s=imported_ms / 1000),
        "staying": Permit(groups=("a",)),
    }
    due = [
        list(retention.overdue(permits, RecordsSettings(), imported_ms + n * DAY_MS))
        for n in (29, 31, 61)
    ]
    assert due == [[], ["mistyped"], ["mistyped", "leaving"]]


def test_age_and_lag_go_by_the_event_once_ids_have_run_ahead(redis):
    redis.xadd(STREAM, {"json": "{}"}, id=f"{ms('2099-01-01T00:00')}-0")
    passed(redis, "old", "2026-01-02T08:00")
    passed(redis, "new", "2026-03-02T08:00")
    group = ConsumerGroup(redis, STREAM, "reader")
    group.acknowledge(group.read(2, wait=False))
    assert consumer_groups.group_lags_s(redis)["reader"] > 86_400
    group.acknowledge(group.read(2, wait=False))
    consumer_groups.trim(redis, STREAM, ms("2026-02-01T00:00"), cap=100)
    assert names(redis) == ["new"]
