"""What a released version has stored opens whole."""

import json
import re
import zipfile
from uuid import uuid4

import httpx2
import psycopg
import pytest
import sqlalchemy as sql

from doorpost.actions import backups, restoring
from doorpost.actions.enrolment import make_enroller
from doorpost.demo.footage import orl_photo
from events import cameras
from events.cameras import CameraRecord
from gallery import head, migrations
from gallery.enrolment.enroller import EnrolOptions
from gallery.errors import GalleryError
from gallery.store import HEAD, PEOPLE, PERMITS
from records.database import backend, tables
from records.errors import RecordsError
from tests.support import releases
from tests.support.cuts import cuts
from tests.support.records import column, hint
from tests.support.waiting import wait_until

SETTINGS = 'timezone = "Europe/Berlin"\n[shifts.day]\nstart = "09:00"\nend = "17:00"\n'
DAY = ("--from", "2026-03-02", "--to", "2026-03-02")


def state(host, key):
    """Through the API, which is quicker than a command for each."""
    with host.running("serve") as service:
        url = wait_until(lambda: re.search(r"(http://\S+)/metrics", service.log))[1]
        wait_until(lambda: "#/" in service.log)
        headers = {"Authorization": f"Bearer {key}"}
        with httpx2.Client(base_url=f"{url}/api/v1", headers=headers, trust_env=False) as client:

            def get(path):
                return client.get(path).raise_for_status()

            day = "from=2026-03-02&to=2026-03-02"
            paths = [
                f"reports/days?{day}",
                f"reports/corrections?{day}",
                "people",
                "events",
                "accounts",
            ]
            found = {path: get(path).json() for path in paths}
            for person in found["people"]["people"]:
                for photo_id in person["photo_ids"]:
                    found[photo_id] = get(f"people/{person['person_id']}/photos/{photo_id}").content
    return found


def with_fields_of(old, new):
    """The new answer, less the fields that its objects have gained."""
    if isinstance(old, dict):
        return {key: with_fields_of(old[key], new[key]) for key in old}
    if isinstance(old, list):
        return [with_fields_of(*pair) for pair in zip(old, new, strict=True)]
    return new


@pytest.mark.long
@pytest.mark.parametrize("release", releases.RELEASES)
@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_a_released_data_folder_and_backup_open_whole(
    make_host, camera, stage, request, release, kind
):
    host, elsewhere = make_host("host"), make_host("elsewhere")
    for each in (host, elsewhere):
        each.configure(SETTINGS)
        if kind == "postgresql":
            server, name = request.getfixturevalue("postgres_server"), f"test_{uuid4().hex}"
            with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
                connection.execute(f"CREATE DATABASE {name}")
            each.env["DOORPOST_DATABASE_URL"] = f"{server}/{name}"
    current_env = host.env
    # The first release refuses the key `liveness`, and checks nothing.
    host.check_liveness().env |= {"PYTHONPATH": str(releases.installed(release))}
    host("clock", status=2)  # the release is what runs, and it had no such command

    rows = [f"s{n},Name {n},Sales,day,2026-01-01,{orl_photo(n, 1)}" for n in (2, 3, 4)]
    (host.folder / "staff.csv").write_text("\n".join(["id,name,dept,shift,consent,photo", *rows]))
    host("enroll", "--roster", "staff.csv")
    host.enrol(2, 3)
    host("people", "erase", "s4", "--yes")
    host("correct", "add", "s2", "2026-03-02T09:30", "--why", "forgot")
    host("correct", "add", "s2", "2026-03-02T17:00", "--why", "forgot")
    host("calendar", "leave", "s3", "2026-03-02")
    key = host("keys", "add", "payroll", "--role", "admin").stdout.strip()
    stage.show(2)
    with host.running("run", camera.url) as service:
        wait_until(lambda: service.metric("events_total", type="recognized"))
    host("backup", archive := host.folder / "backup.zip")
    before = state(host, key)
    days, events = before[next(iter(before))]["rows"], before["events"]["events"]
    assert [day["status"] for day in days] == ["late", "off"]
    assert {event["type"] for event in events} == {"camera_up", "recognized"}

    host.env = current_env
    if kind == "sqlite":
        kept = (path := host.data_dir / "records.sqlite").rename(host.folder / "kept")
        assert "vanished" in host.alarms()
        kept.rename(path)
    elsewhere("restore", archive)
    for each in (host, elsewhere):
        after = state(each, key)
        assert with_fields_of(before, after) == before
        assert [day["payable_min"] for day in after[next(iter(after))]["rows"]] == [450, 480]
        assert each.alarms() == ""
        assert "erased" in each("enroll", "--roster", host.folder / "staff.csv", status=1).stdout
        stage.show(3)
        with each.running("run", camera.url) as service:
            wait_until(lambda service=service: service.metric("events_total", type="recognized"))
        passages = each.json("report", "--from", "yesterday", "--kind", "passages", "--json")
        assert [row["person_id"] for row in passages] == ["s2", "s3"]


def test_a_migration_that_is_cut_short_loses_nothing(database_url):
    engine = backend.engine_for(database_url)
    backend.create_file(engine)
    with backend.changing_tables(engine) as connection:
        backend.migrate(connection, "1")
        row = {"id": "e", "type": "unknown", "time_ms": 1_800_000_000_000, "json": "{}"}
        connection.execute(tables.events.insert(), row)
    for _ in cuts(lambda: None, lambda _: backend.prepare(engine, must_exist=True)):
        assert column(engine, tables.events.c.id) == ["e"]
        assert not sql.inspect(engine).has_table("pending")
    assert column(engine, tables.clock.c.time_ms) == [row["time_ms"]]


def test_the_hints_that_an_older_recorder_stored_get_their_column(database_url):
    engine = backend.engine_for(database_url)
    backend.create_file(engine)
    texts = [json.dumps(each) for each in ({"nearest": hint("张伟")}, {"camera": "nearest"}, {})]
    with backend.changing_tables(engine) as connection:
        backend.migrate(connection, "2")
        rows = [{"id": text, "type": "unknown", "time_ms": 1, "json": text} for text in texts]
        connection.execute(tables.events.insert(), rows)
    backend.prepare(engine, must_exist=True)
    assert column(engine, tables.events.c.json) == sorted(texts)
    assert column(engine, tables.events.c.nearest_id) == [None, None, "张伟"]


def rewritten(archive, path, change):
    with zipfile.ZipFile(archive) as old, zipfile.ZipFile(path, "w") as new:
        change(manifest := json.loads(old.read("manifest.json")))
        new.writestr("manifest.json", json.dumps(manifest))
        for name in manifest["lines"]:
            new.writestr(name, old.read(name))
    return path


def test_an_older_archive_is_migrated_and_a_newer_one_refused(site, tmp_path):
    def older(manifest):
        manifest["revision"] = "1"
        del manifest["lines"]["clock.jsonl"], manifest["lines"]["punches.jsonl"]

    site.audit("ana", "did something")
    backups.back_up(site, "test", archive := tmp_path / "now.zip")
    restoring.restore(site, "bo", rewritten(archive, tmp_path / "old.zip", older), replace=True)
    assert column(site.database, tables.audit.c.actor) == ["ana", "bo"]
    for newer in ({"revision": "99"}, {"format": 99}):
        path = rewritten(
            archive, tmp_path / "new.zip", lambda each, newer=newer: each.update(newer)
        )
        with pytest.raises(RecordsError, match="newer Doorpost"):
            restoring.restore(site, "bo", path, replace=True)


def test_a_gallery_and_its_backup_go_through_a_later_formats_steps(
    site, redis, tmp_path, monkeypatch
):
    def step(client):
        for person_id, record in client.hgetall(PEOPLE).items():
            client.hset(PEOPLE, person_id, json.dumps(json.loads(record) | {"name": "Migrated"}))
            yield

    for subject in (2, 3):
        make_enroller(site, EnrolOptions()).enrol(orl_photo(subject, 1), f"s{subject}")
    backups.back_up(site, "test", archive := tmp_path / "a.zip")
    monkeypatch.setattr(head, "FORMAT", head.FORMAT + 1)
    monkeypatch.setitem(migrations.STEPS, head.FORMAT - 1, step)
    for _ in cuts(lambda: redis.delete(migrations.LOCK), lambda _: migrations.upgrade(redis)):
        with pytest.raises(GalleryError, match="being upgraded"):
            site.gallery.head()
    assert [person.name for person in site.gallery.people()] == ["Migrated"] * 2
    restoring.restore(site, "test", archive, replace=True)
    assert [person.name for person in site.gallery.people()] == ["Migrated"] * 2


def test_fields_of_a_later_version_are_no_error_and_are_kept(site, redis):
    def amended(record, **more):
        return json.dumps(json.loads(record) | {"later": 1} | more)

    make_enroller(site, EnrolOptions()).enrol(orl_photo(2, 1), "ana")
    record, stored_head = redis.hget(PEOPLE, "ana"), json.loads(redis.get(HEAD))
    permit = json.loads(record)["permit"] | {"later": 1}
    redis.hset(PEOPLE, "ana", amended(record, permit=permit))
    redis.hset(PERMITS, "ana", json.dumps(permit))
    redis.set(HEAD, amended(redis.get(HEAD), active=stored_head["active"] | {"later": 1}))
    post = CameraRecord("front", "default", "front", None, True, 1, 2)
    redis.hset(cameras.CAMERAS, "front", amended(json.dumps(vars(post))))

    assert make_enroller(site, EnrolOptions()).enrol(orl_photo(2, 2), "ana").status == "enrolled"
    assert cameras.registered(redis) == [post]
    kept = [
        *map(json.loads, (redis.hget(PEOPLE, "ana"), redis.hget(PERMITS, "ana"), redis.get(HEAD)))
    ]
    assert [each["later"] for each in (*kept, kept[0]["permit"])] == [1] * 4
