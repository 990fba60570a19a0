"""The daily backup: when it is due, what it deletes, and its alarm."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, time, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from pydantic import SecretStr

from common.times import HOUR_MS, MINUTE_MS, local_time
from doorpost.actions import backup_schedule, backups, restoring, stored_backups
from doorpost.actions.backup_schedule import Schedule
from doorpost.actions.rosters import ImportOptions, import_file
from doorpost.actions.stored_backups import make_if_due
from doorpost.installation import Installation
from events.clock import ClockReading
from gallery.store import HEAD
from records.backup.archive import Archive
from records.database import tables
from records.settings import BackupSettings
from tests.support.records import column

BERLIN = ZoneInfo("Europe/Berlin")


class Days:
    """An installation that backs up at 02:30 and keeps two, whose clock and uptime a test sets."""

    def __init__(self, site, monkeypatch):
        self.site, self._first = site, datetime.now(UTC).date() + timedelta(1)
        self.change(backups=BackupSettings(daily_at="02:30", keep=2), timezone=ZoneInfo("UTC"))
        real = ClockReading.take()
        monkeypatch.setattr(
            ClockReading,
            "take",
            lambda: replace(real, unix_s=self._now_s, uptime_s=self._now_s - real.boot_s),
        )
        self.set(0, "12:00")

    def change(self, **settings):
        self.site.settings = self.site.settings.model_copy(update=settings)

    def set(self, day, clock):
        moment = datetime.combine(self._first + timedelta(day), time.fromisoformat(clock), UTC)
        self._now_s = moment.timestamp()

    def run(self, day, clock):
        """Lets the job look once. Returns the day and time of each stored backup."""
        self.set(day, clock)
        make_if_due(self.site)
        made = [each.made for each in reversed(stored_backups.stored(self.site))]
        return [f"{(each.date() - self._first).days} {each:%H:%M}" for each in made]

    def alarm(self):
        return str(backup_schedule.alarm(self.site) or "")


@pytest.fixture
def days(site, monkeypatch):
    import_file(site, "test", b"id\nana", "", ImportOptions())
    return Days(site, monkeypatch)


@pytest.mark.parametrize(
    ("start", "expected"),
    [
        ("2027-03-26T12:00", ["03-27T02:30+01", "03-28T03:30+02", "03-29T02:30+02"]),
        ("2027-10-29T12:00", ["10-30T02:30+02", "10-31T02:30+02", "11-01T02:30+01"]),
    ],
)
def test_it_is_due_once_on_the_days_when_the_clocks_change(start, expected):
    schedule, due = Schedule(time(2, 30), BERLIN), []
    time_ms = round(datetime.fromisoformat(start).replace(tzinfo=BERLIN).timestamp() * 1000)
    for _ in expected:
        time_ms = schedule.first_after(time_ms)
        due.append(f"{local_time(time_ms, BERLIN):%m-%dT%H:%M%z}"[:-2])
    assert due == expected


def test_a_clock_that_was_ahead_does_not_hold_up_the_next_backup():
    schedule, now_ms = Schedule(time(2, 30), BERLIN), 500_000 * HOUR_MS
    ahead = backup_schedule.Progress(made_ms=now_ms + 1000 * HOUR_MS)
    assert schedule.next_ms(ahead, now_ms) == now_ms
    corrected = backup_schedule.Progress(made_ms=now_ms + MINUTE_MS)
    assert schedule.next_ms(corrected, now_ms) > now_ms


def test_one_is_made_each_day_caught_up_once_and_only_our_oldest_are_deleted(days):
    assert days.run(0, "12:00") == ["0 12:00"]
    others = ["doorpost.zip", "doorpost-daily-mine.zip", "doorpost-daily-2020-01-01T000000Z.zip.1"]
    for name in others:
        (days.site.backup_dir / name).touch()
    assert days.run(1, "02:29") == ["0 12:00"]
    assert days.run(1, "02:30") == days.run(1, "23:59") == ["0 12:00", "1 02:30"]

    days.set(2, "04:29")
    assert days.alarm() == ""
    days.set(5, "09:00")
    assert "is overdue" in days.alarm()
    assert days.run(5, "09:00") == days.run(5, "09:01") == ["1 02:30", "5 09:00"]
    assert days.alarm() == ""
    assert all((days.site.backup_dir / name).exists() for name in others)

    newest = stored_backups.stored(days.site)[0].path
    assert newest.stat().st_mode & 0o077 == newest.parent.stat().st_mode & 0o077 == 0
    restoring.restore(days.site, "test", newest, replace=True)
    assert days.run(5, "09:02") == ["1 02:30", "5 09:00"]

    days.change(backups=BackupSettings(keep=1))
    assert (days.run(9, "09:00"), days.alarm()) == (["1 02:30", "5 09:00"], "")


def test_a_failure_deletes_nothing_outlasts_a_restart_and_is_tried_again(days, redis):
    days.run(0, "12:00")
    before = days.run(1, "02:30")
    days.change(backups=BackupSettings(daily_at="02:30", keep=1))
    days.site.gallery_marker.write()
    redis.rename(HEAD, "aside")
    assert days.run(2, "02:30") == before
    with Installation(days.site.settings).opened() as restarted:
        alarm = backup_schedule.alarm(restarted)
    assert "The daily backup failed on" in alarm.problem
    assert "The gallery has vanished" in alarm.cure

    redis.rename("aside", HEAD)
    assert days.run(2, "02:44") == before
    assert (days.run(2, "02:45"), days.alarm()) == (["2 02:45"], "")


def test_one_that_was_killed_is_a_failure_and_its_draft_is_removed(days, monkeypatch):
    def killed(_host, _actor, path):
        path.with_name(f".{path.name}.draft").write_text("faces")
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(backups, "back_up", killed)
        days.run(0, "12:00")
    assert days.run(0, "12:01") == []
    assert "cut short" in days.alarm()
    stored_backups.ask_for_one(days.site, "kim")
    assert (days.run(0, "12:02"), days.alarm()) == (["0 12:02"], "")
    assert len(list(days.site.backup_dir.iterdir())) == 1


def test_of_several_hosts_one_makes_it(site, database_url, tmp_path, monkeypatch):
    shared = {"database_url": SecretStr(database_url), "backups": BackupSettings(daily_at="02:30")}
    settings = [
        site.settings.model_copy(update=shared | {"data_dir": tmp_path / name}) for name in "ab"
    ]
    begun, may_end, back_up = threading.Event(), threading.Event(), backups.back_up

    def slowly(*arguments):
        begun.set()
        may_end.wait(60)
        back_up(*arguments)

    with Installation(settings[0]).opened() as one, Installation(settings[1]).opened() as two:
        one.prepare_database()
        with monkeypatch.context() as patch, ThreadPoolExecutor() as pool:
            patch.setattr(backups, "back_up", slowly)
            first = pool.submit(make_if_due, one)
            assert begun.wait(60)
            patch.setattr(backups, "back_up", back_up)
            make_if_due(two)
            assert backup_schedule.alarm(two) is None
            may_end.set()
            first.result()
        make_if_due(two)
        assert column(two.database, tables.audit.c.action) == ["made a backup"]
        [made] = stored_backups.stored(one) + stored_backups.stored(two)
        with closing(Archive(made.path)):
            pass


def test_an_old_one_that_cannot_be_deleted_costs_no_other(days, monkeypatch):
    days.run(0, "12:00")
    stuck, unlink = stored_backups.stored(days.site)[0].path, Path.unlink

    def unlink_others(path, **options):
        if path == stuck:
            raise PermissionError
        unlink(path, **options)

    monkeypatch.setattr(Path, "unlink", unlink_others)
    days.run(1, "02:30")
    assert days.run(2, "02:30") == days.run(2, "04:00") == ["0 12:00", "1 02:30", "2 02:30"]
    assert f"{stuck} cannot be deleted" in days.alarm()
    assert days.run(3, "02:30") == ["0 12:00", "2 02:30", "3 02:30"]


def test_an_empty_installation_keeps_the_backups_that_it_may_need(site, monkeypatch):
    days = Days(site, monkeypatch)
    assert [len(days.run(day, "12:00")) for day in range(3)] == [1, 2, 3]
