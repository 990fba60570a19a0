"""Dated rules, closed months and adjustments."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from common.errors import UsageError
from common.months import month_of
from common.times import today_in
from doorpost.actions import backups, calendar, corrections, erasure, months, restoring, rules
from doorpost.actions.accounts import read_audit_log
from doorpost.settings import Settings
from records import changed_months, retention
from records.database import tables
from records.errors import RecordsError
from records.payroll import closing
from records.scope import Scope
from records.settings import RecordsSettings
from tests.support.firm import SETTINGS, WHY, day_of
from tests.support.records import BERLIN, column, ms

LONGER_BREAK = SETTINGS.replace("break_min = 30}", "break_min = 60}")


def dated(since):
    return LONGER_BREAK.replace("break_min = 60}", f"break_min = 60, since = {since}}}")


@pytest.fixture
def firm(firm):
    firm.hires("day", department="Stores")
    firm.passes("08:00 in, 16:30 out, Tue 08:00 in, 16:30 out")
    assert firm.pay() == {"regular": 960}
    return firm


def close(firm, month="2026-03", **more):
    months.close_month(firm.host, "kim", month, **more)


def everything(firm):
    return [firm.report(kind, "2026-03") for kind in ("days", "totals", "payroll")]


@pytest.mark.parametrize(
    "edited",
    [
        LONGER_BREAK,
        SETTINGS.replace("day = ", "other = "),
        SETTINGS + "[pay]\nround_min = 45",
        SETTINGS + '[sites.default]\npay = {weekend = ["mon"]}',
    ],
    ids=["shift", "removed", "pay", "site"],
)
def test_an_edit_leaves_old_reports_as_they_were(firm, edited):
    before = everything(firm)
    firm.configure(usual=edited)
    assert everything(firm) == before
    assert today_in(BERLIN) in [each.since for each in rules.list_rules(firm.host)]


def test_a_command_without_the_settings_file_goes_by_the_stored_rules(firm):
    before = rules.list_rules(firm.host)
    firm.host.settings = Settings(**firm.host.settings.model_dump(include={"timezone", "data_dir"}))
    assert rules.list_rules(firm.host) == before
    assert firm.day("scheduled_hours") == 8
    with pytest.raises(UsageError, match="needs your settings file"):
        close(firm)


def test_since_dates_only_the_edit_that_sets_it(firm):
    firm.configure(usual=dated("2026-03-03"))
    assert firm.pay() == {"regular": 930}
    firm.configure(usual=dated("2026-03-03").replace("break_min = 60", "break_min = 90"))
    assert firm.pay() == {"regular": 930}


def test_a_service_that_has_not_reloaded_takes_back_no_edit(firm):
    stale = replace(firm.host, settings_read_ms=firm.host.settings_read_ms - 1)
    firm.configure(usual=LONGER_BREAK)
    versions = rules.list_rules(firm.host)
    assert rules.list_rules(stale) == versions
    stale.unprepared_database.dispose()


CHANGES = {
    "a correction": (
        lambda firm: firm.adds("2026-03-03T18:00", "in") and firm.adds("2026-03-03T19:00", "out"),
        {"overtime": 60, "call_out": 60},
    ),
    "a late event": (lambda firm: firm.passes("Wed 08:00 in, 11:00 out"), {"regular": 180}),
    "a void": (
        lambda firm: corrections.void(firm.host, "kim", firm.report("counted")[0]["id"], **WHY),
        {"regular": -480},
    ),
    "leave": (lambda firm: firm.leave("Thu", type="sick"), {"leave:sick": 480}),
    "a holiday": (
        lambda firm: calendar.add_holiday(
            firm.host, "kim", None, "Fair", day_of("Fri"), day_of("Fri")
        ),
        {"public_holiday": 480},
    ),
    "a roster": (
        lambda firm: firm.imports("id,shift,department\nana,8:00-16:00,Sales"),
        {"overtime": 60},
    ),
    "a dated rule": (lambda firm: firm.configure(usual=dated("2026-03-03")), {"regular": -30}),
    "a retirement": (lambda firm: erasure.retire(firm.host, "kim", ["ana"]), {}),
}


@pytest.mark.parametrize(("change", "minutes"), CHANGES.values(), ids=CHANGES)
def test_a_change_to_a_closed_month_is_paid_once_in_the_next_open_one(firm, change, minutes):
    close(firm)
    close(firm, "2026-04")
    before = everything(firm)
    change(firm)
    adjustments = {f"{code} 2026-03": count for code, count in minutes.items()}
    assert (firm.pay("2026-04"), firm.pay("2026-05")) == ({}, adjustments)
    close(firm, "2026-05", force=True)
    assert (firm.pay("2026-05"), firm.pay("2026-06")) == (adjustments, {})
    assert everything(firm) == before


def test_reopening_is_audited_and_pays_nothing_twice(firm, database_url):
    before = everything(firm)
    close(firm)
    assert everything(firm) == before
    leave = firm.leave("Thu")
    close(firm, "2026-04")
    with pytest.raises(RecordsError, match="Reopen that month first"):
        months.reopen_month(firm.host, "kim", "2026-03", "a mistake")
    calendar.remove_entry(firm.host, "kim", leave.id)
    assert firm.pay("2026-05") == {"leave:leave 2026-03": -480}
    firm.leave("Fri", half="first")
    for month, april in (("2026-04", {"leave:leave 2026-03": 240}), ("2026-03", {})):
        months.reopen_month(firm.host, "kim", month, "a mistake")
        assert (firm.pay("2026-04"), firm.pay("2026-05")) == (april, {})
    assert firm.pay() == {"regular": 960, "leave:leave": 240}
    entry = read_audit_log(firm.host, 2**53, 1)[0]
    assert (entry["action"], entry["detail"]) == ("reopened a month", "2026-03: a mistake")


def test_a_month_closes_only_when_it_is_over_and_reviewed(firm):
    with pytest.raises(RecordsError, match="not over"):
        close(firm, month_of(datetime.now(UTC).date() + timedelta(1)))
    firm.passes("Wed 08:00 in")
    with pytest.raises(RecordsError, match="still to review: 1"):
        close(firm)
    assert months.list_closed(firm.host) == []
    close(firm, force=True)
    with pytest.raises(RecordsError, match="closed already"):
        close(firm, force=True)
    with pytest.raises(RecordsError, match="1 in 2026-03"):
        close(firm, "2026-04")
    close(firm, "2026-04", force=True)
    assert firm.decides("accept").decided == 1
    assert firm.pay("2026-05") == {"regular 2026-03": 480, "estimated 2026-03": 480}


def test_a_night_that_ends_in_the_next_month_adjusts_its_own(firm):
    firm.imports("id,shift\nana,night", since=day_of("2026-03-30"))
    firm.passes("2026-03-31 22:00 in")
    firm.decides("keep")
    close(firm)
    firm.adds("2026-04-01T05:00", "out")
    assert firm.pay("2026-04") == {"regular 2026-03": 420, "night 2026-03": 420}
    assert [row["kind"] for row in firm.report("corrections", "2026-03-31")] == ["keep", "add"]
    assert firm.report("corrections", "2026-04") == []


def test_retention_takes_no_pay_back_and_later_deletes_the_month(firm):
    def expire(day):
        settings = RecordsSettings(retention_days=1)
        list(retention.expire_rows(firm.host.database, settings, ms(f"{day}T12:00")))

    close(firm)
    expire("2026-03-11")
    firm.leave("2026-03-20")
    assert (firm.pay(), firm.pay("2026-04")) == ({"regular": 960}, {})
    with pytest.raises(RecordsError, match="past their retention"):
        months.reopen_month(firm.host, "kim", "2026-03", "why")
    expire("2026-04-03")
    assert column(firm.host.database, tables.closed_days.c.month) == []


def test_a_closed_month_is_in_a_backup_and_goes_with_its_erased_person(firm, tmp_path):
    close(firm)
    firm.leave("Thu")
    before = everything(firm), firm.pay("2026-04"), rules.list_rules(firm.host)
    backups.back_up(firm.host, "kim", tmp_path / "backup.zip")
    months.reopen_month(firm.host, "kim", "2026-03", "why")
    restoring.restore(firm.host, "kim", tmp_path / "backup.zip", replace=True)
    assert (everything(firm), firm.pay("2026-04"), rules.list_rules(firm.host)) == before
    erasure.erase(firm.host, "kim", "ana")
    assert b"ana" not in (firm.host.settings.data_dir / "records.sqlite").read_bytes()


def close_at(firm, time):
    host = firm.host
    host.recorder().catch_up()
    settings, people = rules.current_rules(host), host.gallery.people()
    with host.database.begin() as connection:
        closing.close(connection, settings, people, "2026-03", "kim", ms(time), force=True)


def test_a_month_is_not_over_before_the_last_night_of_its_westernmost_site(firm):
    firm.configure('[sites.west]\ntimezone = "America/Los_Angeles"')
    firm.imports("id,shift,sites\nbo,night,west")
    with pytest.raises(RecordsError, match="not over"):
        close_at(firm, "2026-04-01T06:00")
    close_at(firm, "2026-04-01T18:00")


def test_an_exit_that_comes_live_after_the_closing_is_paid(firm, monkeypatch):
    firm.hires("", "bo")
    firm.passes("2026-03-31 20:00 in", "bo")
    firm.decides("keep")
    close_at(firm, "2026-04-01T13:00")
    monkeypatch.setattr(changed_months, "LATE_MS", 10**15)  # so that the exit is not late
    firm.passes("2026-04-01 14:00 out", "bo")
    assert firm.pay("2026-04")["regular 2026-03"] == 1080


@pytest.mark.parametrize(
    "edited",
    [
        SETTINGS.replace("Europe/Berlin", "Europe/Lisbon"),
        SETTINGS + '[cameras.in]\nurl = "rtsp://127.0.0.1/a"\nattendance = false',
    ],
    ids=["time zone", "camera"],
)
def test_a_setting_without_a_date_takes_no_closed_pay_back(firm, edited):
    close(firm)
    firm.configure(usual=edited)
    firm.leave("Fri")
    assert firm.pay("2026-04") == {"leave:leave 2026-03": 480}


def test_an_edit_of_since_alone_moves_the_edit_and_a_future_one_keeps_counting(firm):
    firm.configure(usual=dated("2026-02-01"))
    assert firm.pay() == {"regular": 900}
    firm.configure(usual=dated("2126-02-01"))
    assert firm.pay() == {"regular": 960}
    firm.configure(usual=dated("2126-02-01").replace("break_min = 60", "break_min = 90"))
    days = [each.since for each in rules.list_rules(firm.host) if each.name == "shifts.day"]
    assert days == [day_of("2126-02-01"), day_of("2126-02-01"), None]


def test_an_adjustment_and_a_leave_belong_to_the_department_of_their_day(firm):
    firm.imports("id,department\nana,Sales", since=day_of("2026-03-16"))
    close(firm)
    assert firm.report("payroll", "2026-03")[0]["department"] == "Stores, Sales"
    leave = firm.leave("2026-03-13", "2026-03-17", type="sick")
    whole = firm.host
    for department, minutes in (("Stores", 480), ("Sales", 960)):
        firm.host = whole.limited_to(Scope((department,)))
        assert firm.pay("2026-04") == {"leave:sick 2026-03": minutes}
        assert calendar.list_entries(firm.host) == [leave]
        with pytest.raises(RecordsError, match="no leave"):
            calendar.remove_entry(firm.host, "kim", leave.id)
