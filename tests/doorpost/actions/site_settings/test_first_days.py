"""From which day a changed setting applies."""

from datetime import date, timedelta

import pytest

from common.errors import DoorpostError
from common.times import today_in
from doorpost.actions import backups, months, restoring, rules
from records.roster import dated_rules
from records.work_rules import PayRules
from tests.support.site_settings import EARLY, audit_details, elsewhere, save


def pay_on(host, day):
    with host.database.connect() as connection:
        return dated_rules.load(connection).on(PayRules, "pay", day) or PayRules()


def rounding_on(host, day):
    return pay_on(host, day).round_min


def test_a_changed_shift_leaves_earlier_days_alone_unless_it_is_dated(firm):
    save(firm.host, "shifts.early", EARLY)
    firm.hires("early")
    firm.passes("06:30 in, 14:00 out")
    assert firm.day("late_min") == 30
    save(firm.host, "shifts.early", EARLY | {"start": "06:20"})
    assert firm.day("late_min") == 30
    for start, late_min in (("06:10", 20), ("06:25", 5)):
        save(firm.host, "shifts.early", EARLY | {"start": start}, date(2026, 3, 1))
        assert firm.day("late_min") == late_min


def test_first_pay_rules_apply_from_today_and_need_no_file(site):
    save(site, "pay", {"round_min": 15})
    today = today_in(site.settings.site(None).timezone)
    assert [(each.name, each.since) for each in rules.list_rules(site)] == [("pay", today)]
    month = f"{today.replace(day=1) - timedelta(40):%Y-%m}"
    with elsewhere(site) as command:
        months.close_month(command, "kim", month)


def test_giving_only_another_day_moves_the_last_change(firm):
    for month in (3, 4):
        saved = save(firm.host, "pay", {"round_min": 15}, date(2026, month, 1))
    assert saved.since == date(2026, 4, 1)
    assert [rounding_on(firm.host, date(2026, month, 15)) for month in (3, 4)] == [1, 15]


def test_an_edit_dates_only_what_it_changes(firm):
    def held(day):
        pay = pay_on(firm.host, day)
        return pay.round_min, pay.early_arrival, pay.break_min

    today = today_in(firm.host.settings.site(None).timezone)
    past, planned = today - timedelta(20), today + timedelta(60)
    save(firm.host, "pay", value := {"round_min": 15}, planned)
    save(firm.host, "pay", value := value | {"early_arrival": "paid"})
    assert save(firm.host, "pay", value | {"break_min": 30}, past).since == planned
    assert [held(day) for day in (past - timedelta(1), past, today, planned)] == [
        (1, "unpaid", 0),
        (1, "unpaid", 30),
        (1, "paid", 30),
        (15, "paid", 30),
    ]
    assert f"applies from {past}" in audit_details(firm.host)[0]


def test_a_sites_time_zone_has_no_first_day(firm):
    save(firm.host, "sites.plant", site := {"workdays": ["mon"]})
    moved = site | {"timezone": "Asia/Tokyo"}
    with pytest.raises(DoorpostError, match="only its workdays and pay rules"):
        save(firm.host, "sites.plant", moved, date(2026, 3, 1))
    save(firm.host, "sites.plant", moved)
    assert "applies from" not in audit_details(firm.host)[0]


def test_a_rule_that_a_restored_database_gets_back_keeps_its_first_day(firm, tmp_path):
    rules.current_rules(firm.host)
    backups.back_up(firm.host, "kim", tmp_path / "backup.zip")
    save(firm.host, "pay", {"round_min": 15}, date(2026, 3, 1))
    with elsewhere(firm.host) as command:
        path = tmp_path / "backup.zip"
        restoring.restore(command, "kim", path, replace=True, stores={"database"})
        rules.current_rules(command)
        assert [rounding_on(command, date(2026, month, 15)) for month in (2, 3)] == [1, 15]
