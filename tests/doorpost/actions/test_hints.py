"""The unknowns that hint at a person: exported with them, and kept without them once erased."""

import io
import json
import zipfile
from dataclasses import replace
from datetime import UTC, date, datetime

import pytest
from pydantic import SecretStr

from bench.whole_reports import build_reports
from doorpost.actions import backups, erasure, event_log, people, restoring
from doorpost.actions.rosters import ImportOptions, import_file
from doorpost.stores import erased_ids
from records import erased_people
from records.database import tables
from records.reports.builder import Selection
from tests.support.command import published
from tests.support.records import column, hint, passed

ANA, DAY = "ana-0042", date(2026, 3, 2)


@pytest.fixture
def inside(site, database_url):
    settings = site.settings.model_copy(update={"database_url": SecretStr(database_url)})
    with replace(site, settings=settings).opened() as opened:
        import_file(opened, "test", f"id\n{ANA}\nbo".encode(), "", ImportOptions())
        yield opened


def unknown(host, near, hour=8, **more):
    return passed(
        host.redis, None, datetime(2026, 3, 2, hour, tzinfo=UTC), nearest=hint(near), **more
    )


def cleared(event):
    return {key: value for key, value in event.items() if key != "nearest"}


def assert_recorded(host, *events):
    """SQL holds just these events, and the column holds just their hints."""
    stored = map(json.loads, column(host.database, tables.events.c.json))
    assert sorted(stored, key=lambda event: event["time"]) == list(events)
    hinted = {event["nearest"]["person_id"] for event in events if "nearest" in event}
    assert set(column(host.database, tables.events.c.nearest_id)) - {None} == hinted


def test_a_hint_is_exported_and_is_never_the_events_person(inside):
    own, _ = unknown(inside, ANA), unknown(inside, "bo")
    people.export_person(inside, "test", ANA, file := io.BytesIO())
    with zipfile.ZipFile(file) as copy:
        assert [row["id"] for row in json.loads(copy.read("hints.json"))] == [own["id"]]
        assert json.loads(copy.read("events.json")) == []
    counted, log = build_reports(inside, ["counted", "passages"], Selection(DAY, DAY))
    assert (counted.rows, [row.person_id for row in log.rows]) == ([], [None, None])
    assert {row.note.partition(",")[0] for row in log.rows} == {f"nearest: {ANA}", "nearest: bo"}
    theirs, _ = event_log.page_of_events(inside, None, {"person_id": ANA}, (0, 2**60), None, 9)
    assert theirs == []


def test_erasure_keeps_the_unknowns_whether_or_not_they_were_recorded(inside):
    recorded, other = unknown(inside, ANA, 8), unknown(inside, "bo", 9)
    inside.recorder().catch_up()
    waiting = unknown(inside, ANA, 10)
    erasure.erase(inside, "test", ANA)
    assert published(inside.redis) == [other]
    assert_recorded(inside, cleared(recorded), other, cleared(waiting))

    redated = unknown(inside, ANA, 11, id=waiting["id"], redated_from=waiting["time"])
    inside.recorder().catch_up()
    assert_recorded(inside, cleared(recorded), other, cleared(redated))


def test_a_hint_that_only_sql_still_holds_is_found_and_removed(inside):
    event = unknown(inside, "gone-0042")
    inside.recorder().catch_up()
    with inside.database.begin() as connection:
        tombstone = erased_ids.all_tombstones(inside).new("gone-0042", 1)
        erased_people.sync_tombstones(connection, inside.redis, [tombstone])
    assert erasure.erased_but_stored(inside) == {"gone-0042"}
    erasure.finish(inside)
    assert_recorded(inside, cleared(event))


@pytest.mark.parametrize("stores", [{"redis", "database"}, {"redis"}, {"database"}])
def test_a_backup_does_not_bring_the_hint_back(inside, tmp_path, stores):
    recorded, other = unknown(inside, ANA, 8), unknown(inside, "bo", 9)
    backups.back_up(inside, "test", archive := tmp_path / "a.zip")
    erasure.erase(inside, "test", ANA)
    restoring.restore(inside, "test", archive, replace=True, stores=stores)
    assert published(inside.redis) == [other]
    assert_recorded(inside, cleared(recorded), other)
