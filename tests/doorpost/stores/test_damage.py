"""Stores that are damaged or gone: each is an alarm, and a restore mends it."""

import shutil
import sqlite3
import stat
from contextlib import closing

import psycopg
import pytest

from bench.films import write_video
from doorpost.actions import backups, restoring
from doorpost.demo.footage import orl_photo
from doorpost.installation import Installation
from doorpost.settings import Settings
from doorpost.stores import health
from records.database import tables
from tests.support.command import Host
from tests.support.films import passing
from tests.support.records import column, passed
from tests.support.waiting import wait_until

DAY = ("--from", "2026-03-02", "--to", "2026-03-02")

pytestmark = pytest.mark.long


def overwrite(path, offset, length):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(b"\xa5" * length)


def aof(data_dir):
    return max(data_dir.glob("redis/appendonlydir/*.aof"), key=lambda path: path.stat().st_size)


def in_aof(data_dir, word, after):
    overwrite(aof(data_dir), aof(data_dir).read_bytes().rindex(word) + after, 40)


def cut(path, share):
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])


def page_of_corrections(data_dir):
    path = data_dir / "records.sqlite"
    with closing(sqlite3.connect(path)) as db:
        [[page]] = db.execute("SELECT rootpage FROM sqlite_schema WHERE name = 'corrections'")
    overwrite(path, 4096 * (page - 1), 4096)


DAMAGE = {
    "a command in Redis's file": lambda folder: in_aof(folder, b"HINCRBY", -10),
    "a photo in Redis's file": lambda folder: in_aof(folder, b"JFIF", 3000),
    "Redis's file cut short": lambda folder: cut(aof(folder), 0.6),
    "Redis's file deleted": lambda folder: aof(folder).unlink(),
    "the database's header": lambda folder: overwrite(folder / "records.sqlite", 0, 100),
    "a page of the database": page_of_corrections,
    "the database emptied": lambda folder: cut(folder / "records.sqlite", 0),
    "the database deleted": lambda folder: (folder / "records.sqlite").unlink(),
}


def state(host):
    corrections = host.json("report", *DAY, "--kind", "corrections", "--json")
    return host.json("people", "list", "--json"), corrections


@pytest.fixture(scope="module")
def sound(tmp_path_factory, models_dir, pack_store):
    host = Host(tmp_path_factory.mktemp("sound"), models_dir, pack_store.cache_dir)
    host.enrol(2, 3)
    host("correct", "add", "s2", "2026-03-02T08:00", "--why", "forgot")
    host("backup", archive := host.folder / "backup.zip")
    before = state(host)
    wait_until(lambda: not host.processes())
    return host.data_dir, archive, before


@pytest.fixture
def copy(doorpost, sound):
    left_out = shutil.ignore_patterns("cache", "*.sock")
    shutil.copytree(sound[0], doorpost.data_dir, ignore=left_out, dirs_exist_ok=True)
    return doorpost


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_is_an_alarm_and_a_restore_mends_it(copy, sound, damage):
    _, archive, before = sound
    DAMAGE[damage](copy.data_dir)
    refuses_to_start = damage in ("a command in Redis's file", "Redis's file deleted")
    assert "doorpost restore" in copy.alarms(status=int(refuses_to_start))
    copy("restore", archive, "--yes")
    assert state(copy) == before


@pytest.mark.parametrize(
    ("damage", "kind"),
    [("a command in Redis's file", "redis"), ("a page of the database", "database")],
)
def test_doctor_and_the_metrics_tell_and_no_backup_is_overwritten(copy, sound, damage, kind):
    DAMAGE[damage](copy.data_dir)
    shutil.copy(sound[1], archive := copy.folder / "backup.zip")
    with copy.running("serve") as service:
        wait_until(lambda: service.metric("alarm", kind=kind))
        assert "doorpost restore" in copy("doctor", status=1).stdout
        assert "damaged" in copy("backup", archive, status=1).stderr
        copy("restore", archive, "--yes", "--only", kind)
        wait_until(lambda: not service.metric("alarm"))
    assert state(copy) == sound[2]
    [receipt] = copy.json("people", "erase", "s2", "--yes", "--json")
    assert any(str(copy.data_dir / "damaged") in line for line in receipt["not_reached"])


def test_a_database_deleted_under_the_service_loses_no_event(host, site, redis):
    def recorded():
        return column(site.database, tables.events.c.person_id)

    with host.running("serve") as service:
        passed(redis, "ana", "2026-03-02T08:00")
        wait_until(lambda: "#/welcome" in service.log and recorded())
        assert "Nothing is wrong" in host("reset", "database", "--yes", status=1).stderr
        (host.data_dir / "records.sqlite").unlink()
        passed(redis, "bo", "2026-03-02T08:00")
        wait_until(lambda: service.metric("alarm", kind="database"))
        code, answer = service.get("/api/v1/session")
        assert (code, "doorpost restore" in answer) == (503, True)
        host("reset", "database", "--yes")
        passed(redis, "cy", "2026-03-02T08:00")
        wait_until(lambda: recorded() == ["ana", "bo", "cy"])


@pytest.mark.parametrize("statement", ["DROP TABLE events", "TRUNCATE {all}"])
def test_an_emptied_postgresql_is_mended_and_the_gallery_kept(host, redis, postgres_url, statement):
    host.env["DOORPOST_DATABASE_URL"] = postgres_url
    host("backup", "backup.zip")
    host.enrol(2)
    passed(redis, "s2", "2026-03-02T08:00")
    before = host.json("report", *DAY, "--kind", "passages", "--json")
    with psycopg.connect(postgres_url, autocommit=True) as connection:
        connection.execute(statement.format(all=", ".join(tables.metadata.tables)))
    assert "--only database" in host.alarms()
    host("restore", "backup.zip", "--yes", "--only", "database")
    assert host.json("report", *DAY, "--kind", "passages", "--json") == before != []


def test_nobody_erased_is_back_after_both_stores_were_lost(copy, sound):
    copy("people", "erase", "s2", "--yes")
    wait_until(lambda: not copy.processes())
    shutil.rmtree(copy.data_dir / "redis")
    (copy.data_dir / "records.sqlite").unlink()
    copy("restore", sound[1], "--yes")
    people, corrections = state(copy)
    assert ([row["person_id"] for row in people], corrections) == (["s3"], [])


def test_files_with_an_id_or_a_face_are_for_their_owner_alone(copy, tmp_path):
    copy.program = ["sh", "-c", 'umask 022; exec "$@"', "-", *copy.program]
    (out := tmp_path / "out.mp4").touch()
    for path, mode in (
        (copy.data_dir, 0o755),
        (copy.data_dir / "records.sqlite", 0o644),
        (out, 0o644),
    ):
        path.chmod(mode)
    copy("enroll", orl_photo(4, 1), "--person", "s4")
    copy("scan", write_video(tmp_path / "clip.mp4", passing(2)), "--annotate", out)
    made = [
        out,
        copy.data_dir,
        *(each for each in copy.data_dir.rglob("*") if not each.is_symlink()),
    ]
    assert [path for path in made if stat.S_IMODE(path.stat().st_mode) & 0o077] == []


@pytest.mark.parametrize(
    ("word", "after", "garbage"),
    [
        (b"SQLite format", 18, b"\x9c"),
        (b"SQLite format", 44, b"\x9c" * 4),
        (b"CREATE TABLE events", 3, b"\x9c\xf3"),
        (b"margin FLOAT", 2, b"x"),
        (b"forgot", 2, b"\x9c\xf3"),
    ],
)
def test_a_few_garbled_bytes_of_sqlite_are_found_and_mended(copy, sound, word, after, garbage):
    content = bytearray((path := copy.data_dir / "records.sqlite").read_bytes())
    start = content.index(word) + after
    content[start : start + len(garbage)] = garbage
    path.write_bytes(content)
    with Installation(Settings().model_copy(update={"data_dir": copy.data_dir})).opened() as host:
        assert "doorpost restore" in health.find_damage(host, "database")
        restoring.restore(host, "test", sound[1], replace=True, stores={"database"})
        assert column(host.database, tables.corrections.c.reason) == ["forgot"]


def test_garbled_keys_stop_no_backup_and_no_restore(site, redis, tmp_path):
    redis.set(b"doorpost:coverage:\x9c\xf3", "")
    redis.hset("doorpost:cameras", "front", b'{"camera": "\x9c')
    redis.xgroup_create("doorpost:events", b"\x9c\xf3", mkstream=True)
    backups.back_up(site, "test", tmp_path / "a.zip")
    restoring.restore(site, "test", tmp_path / "a.zip", replace=True)
    assert redis.keys("doorpost:coverage:*") == []


def test_a_reset_gives_up_a_damaged_gallery_and_keeps_its_files(copy):
    DAMAGE["a photo in Redis's file"](copy.data_dir)
    assert "damaged files are in" in copy("reset", "redis", "--yes").stderr
    assert (copy.json("people", "list", "--json"), copy.alarms()) == ([], "")
    assert list(copy.data_dir.glob("damaged/*/redis/*.aof"))
