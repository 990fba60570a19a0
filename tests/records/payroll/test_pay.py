"""Minutes under each pay code: the rules, leave, holidays and rotas."""

from datetime import time

import pytest

from bench.whole_reports import build_reports
from common.errors import UsageError
from doorpost.actions import calendar
from records.errors import RecordsError
from tests.support.firm import day_of

RULES = {
    "early arrival is unpaid": ("", "07:20 in, 16:30 out", {"regular": 480}),
    "or paid": ('early_arrival = "paid"', "07:20 in, 16:30 out", {"regular": 480, "overtime": 40}),
    "overtime follows the shift": ("", "08:00 in, 17:37 out", {"regular": 480, "overtime": 67}),
    "late, and made up for": ("", "09:00 in, 17:30 out", {"regular": 480}),
    "a fixed daily limit": (
        "daily_overtime_after_min = 420",
        "08:00 in, 16:30 out",
        {"regular": 420, "overtime": 60},
    ),
    "no daily limit": (
        'daily_overtime_after_min = "never"',
        "08:00 in, 18:30 out",
        {"regular": 600},
    ),
    "within the grace": ("overtime_grace_min = 10", "08:00 in, 16:40 out", {"regular": 480}),
    "beyond it": (
        "overtime_grace_min = 10",
        "08:00 in, 16:41 out",
        {"regular": 480, "overtime": 11},
    ),
    "to the nearest quarter": ("round_min = 15", "08:00 in, 16:08 out", {"regular": 465}),
    "down": ('round_min = 15\nrounding = "down"', "08:00 in, 16:14 out", {"regular": 450}),
    "up": ('round_min = 15\nrounding = "up"', "08:00 in, 16:01 out", {"regular": 465}),
    "no cliff at the break": ("", "08:00 in, 14:10 out", {"regular": 360}),
    "a break that is always due": ("break_after_min = 0", "08:00 in, 12:00 out", {"regular": 210}),
    "a paid break": (
        "paid_break_min = 15",
        "08:00 in, 12:00 out, 12:50 in, 16:30 out",
        {"regular": 475},
    ),
    "night hours": ("", "08:00 in, 23:30 out", {"regular": 480, "overtime": 420, "night": 90}),
    "another night": (
        'night = "20:00-05:00"',
        "08:00 in, 20:30 out",
        {"regular": 480, "overtime": 240, "night": 30},
    ),
    "a day off": ("", "Sat 08:00 in, 12:00 out", {"overtime": 240, "weekend": 240}),
    "another weekend": (
        'weekend = ["fri"]',
        "Fri 08:00 in, 16:30 out",
        {"regular": 480, "weekend": 480},
    ),
}


@pytest.mark.parametrize(("rules", "passages", "minutes"), RULES.values(), ids=RULES)
def test_a_rule(firm, rules, passages, minutes):
    firm.configure(f"[pay]\n{rules}")
    firm.hires("day")
    firm.passes(passages)
    assert firm.pay() == minutes


def test_a_shifts_rule_beats_its_sites_and_that_the_general_one(firm):
    firm.configure(
        'own = {start = "08:00", end = "16:00", pay = {round_min = 60}}\n'
        '[pay]\nround_min = 5\nrounding = "down"\n[sites.default.pay]\nround_min = 30'
    )
    for who, shift in (("ana", "own"), ("bo", "")):
        firm.hires(shift, who)
        firm.passes("08:00 in, 15:55 out", who)
    assert [row["payable_min"] for row in firm.report()] == [420, 450]


def test_minutes_are_summed_before_they_become_hours(firm):
    firm.hires("")
    firm.passes("08:00 in, 15:20 out, Tue 08:00 in, 15:20 out, Wed 08:00 in, 15:20 out")
    [total] = firm.report("totals", "2026-03")
    assert (total["hours"], total["payable_hours"], total["payable_min"]) == (22, 22, 1320)


def test_a_night_is_parted_at_midnight_and_has_its_real_length(firm):
    firm.hires("night")
    firm.passes("Fri 22:00 in, Sat 06:00 out, 2026-03-28 22:00 in, 2026-03-29 06:00 out")
    assert firm.day("night_min weekend_min", "Fri") == (480, 360)
    assert firm.day("payable_min night_min weekend_min", "2026-03-28") == (420, 420, 420)


def test_weekly_overtime_counts_the_days_before_the_period_and_no_minute_twice(firm):
    firm.configure("[pay]\nweekly_overtime_after_min = 2100")
    firm.hires("day")
    for day in ("2026-03-30", "2026-03-31", "2026-04-01", "2026-04-02", "2026-04-03"):
        firm.passes(f"{day} 08:00 in, 17:00 out")
    firm.passes("2026-04-06 08:00 in, 16:30 out")
    assert firm.day("regular_min overtime_min", "2026-04-03") == (180, 330)
    assert firm.pay("2026-04") == {"regular": 1620, "overtime": 390}


LEAVE = {
    "the afternoon": ({"half": "second"}, "08:00 in, 12:00 out", 240, 240),
    "the morning": ({"half": "first"}, "12:30 in, 16:30 out", 240, 240),
    "from noon": ({"start": time(12)}, "08:00 in, 12:00 out", 240, 240),
    "until ten": ({"end": time(10)}, "10:00 in, 16:30 out", 360, 120),
    "two hours from ten": ({"start": time(10), "hours": 2}, "08:00, 10:00, 12:00, 16:30", 360, 120),
    "two hours, taken first": ({"hours": 2}, "10:00 in, 16:30 out", 360, 120),
    "two hours, taken last": ({"hours": 2}, "08:00 in, 14:30 out", 360, 120),
    "an afternoon that they partly worked": ({"half": "second"}, "08:00 in, 14:00 out", 360, 120),
    "one that they ran a little into": ({"half": "second"}, "08:00 in, 12:10 out", 250, 240),
    "a day on which they came anyway": ({}, "08:00 in, 09:00 out", 60, 420),
}


@pytest.mark.parametrize(("wanted", "passages", "worked", "leave"), LEAVE.values(), ids=LEAVE)
def test_leave_for_part_of_a_day(firm, wanted, passages, worked, leave):
    firm.hires("day")
    firm.leave("Mon", type="sick", **wanted)
    firm.passes(passages)
    assert firm.pay() == {"regular": worked, "leave:sick": leave}
    assert firm.day("status late_min left_early_min review") == ("present", 0, 0, None)


def test_leave_has_types_and_uses_neither_a_weekend_nor_a_holiday(firm):
    firm.configure('[leave_types]\nparental = "unpaid"')
    firm.hires("day")
    calendar.add_holiday(firm.host, "kim", None, "Fair", day_of("Tue"), day_of("Tue"))
    firm.leave("Mon", "2026-03-09", type="vacation")
    firm.leave("Wed", name="Sick child")
    firm.leave("2026-03-10", type="Parental")
    for half, kind in (("first", "sick"), ("second", "unpaid"), ("second", "unpaid")):
        firm.leave("2026-03-11", type=kind, half=half)
    firm.imports("id,shift,shift_from,shift_until\nana,leave,2026-03-12,2026-03-15")
    assert firm.pay() == {
        "leave:leave": 2 * 480,
        "leave:sick": 720,
        "leave:vacation": 4 * 480,
        "public_holiday": 480,
        "unpaid:parental": 480,
        "unpaid:unpaid": 240,
    }


def test_leave_is_booked_ahead_and_in_the_small_hours_of_a_night(firm):
    firm.hires("night")
    firm.leave("2030-03-04", half="first")
    firm.leave("Tue", start=time(2))
    assert firm.day("status paid_leave_min", "2030-03-04") == ("off", 240)
    assert [row["paid_leave_min"] for row in firm.report("days", "Mon", "Tue")] == [240, 0]


@pytest.mark.parametrize(
    ("wanted", "message"),
    [
        ({"type": "vacaton"}, "Did you mean vacation"),
        ({"half": "first", "hours": 2}, "only one of"),
        ({"hours": float("nan")}, "must be over 0"),
        ({"start": time(14), "end": time(12)}, "ends before it begins"),
        ({"start": time(18)}, "not due at work then"),
        ({"last": "Sun"}, "lies before the first"),
    ],
)
def test_bad_leave_is_refused_and_books_nothing(firm, wanted, message):
    firm.hires("day")
    with pytest.raises(UsageError, match=message):
        firm.leave("Mon", **wanted)
    assert calendar.list_entries(firm.host) == []


def test_public_holidays_go_by_region_and_work_on_one_is_apart(firm):
    firm.hires("day")
    added = calendar.add_public_holidays(firm.host, "kim", None, "de", "by", [2026])
    assert day_of("2026-01-06") in [each.first for each in added]  # only in some regions
    assert calendar.add_public_holidays(firm.host, "kim", None, "DE", None, [2026]) == []
    firm.passes("2026-04-03 08:00 in, 11:00 out")
    assert firm.pay("2026-04") == {"regular": 180, "public_holiday": 780, "holiday": 180}
    for place, message in ((("Germany", None), "Give its code"), (("DE", "XX"), "BY")):
        with pytest.raises(RecordsError, match=message):
            calendar.add_public_holidays(firm.host, "kim", None, *place)


def test_a_rota_repeats_and_one_of_its_days_can_be_changed(firm):
    firm.configure('[rotas.crew]\nstart = 2026-03-10\npattern = ["Day", "late", "night", "off"]')
    firm.hires("crew")
    changed = calendar.change_shift(firm.host, "kim", "ana", "off", day_of("Tue"), day_of("Tue"))
    firm.imports("id,shift,shift_from,shift_until\nana,crew,2026-03-01,2026-03-31")

    def week():
        return [(row["shift"], row["scheduled_hours"]) for row in firm.report("days", "Mon", "Sat")]

    day, late, night, off = ("Day", 8), ("late", 8), ("night", 8), ("off", 0)
    assert week() == [day, off, night, off, day, late]
    calendar.remove_entry(firm.host, "kim", changed.id)
    assert week()[1] == late


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        (
            '[rotas.a]\nstart = 2026-03-02\npattern = ["nite"]',
            "no shift 'nite'. Did you mean night",
        ),
        ('[rotas.Day]\nstart = 2026-03-02\npattern = ["off"]', "have the name day"),
        ('a = {parts = ["07:00-11:00", "10:00-20:00"]}', "parts must follow each other"),
        ('a = {parts = ["7-11"]}', 'write hours as "08:00-16:30"'),
        ('a = {start = "08:00", end = "09:00", break_min = 60}', "no time to work"),
        ("[pay]\nround = 5", "Did you mean round"),
        ("[sites.a.pay]\nnigth = 5", "Did you mean night"),
    ],
)
def test_a_bad_rule_is_refused_with_its_cause(firm, toml, message):
    with pytest.raises(UsageError, match=message):
        firm.configure(toml)


@pytest.mark.parametrize("shift", ["day", ""])
def test_of_two_bookings_for_one_half_the_later_wins(firm, shift):
    firm.hires(shift)
    for kind in ("unpaid", "sick"):
        firm.leave("Mon", type=kind, half="second")
    assert (firm.pay(), firm.day("status")) == ({"leave:sick": 240}, "absent")


def test_a_day_on_another_shift_counts_toward_the_week(firm):
    firm.configure(
        'long = {start = "08:00", end = "18:00", pay = {weekly_overtime_after_min = 900}}'
    )
    firm.hires("long")
    calendar.change_shift(firm.host, "kim", "ana", "08:00-18:00", day_of("Mon"), day_of("Mon"))
    firm.passes("08:00 in, 18:00 out, Tue 08:00 in, 18:00 out")
    assert firm.pay() == {"regular": 900, "overtime": 300}


def test_a_day_on_a_shift_that_the_settings_lack_is_in_the_review(firm):
    firm.hires("renamed")
    firm.passes("07:00 in, 16:30 out")
    assert firm.day("review") == "unknown_shift"


def test_leave_that_was_not_taken_brings_no_overtime(firm):
    firm.hires("day")
    firm.leave("Mon", type="unpaid", hours=2)
    firm.passes("08:00 in, 16:30 out")
    assert firm.pay() == {"regular": 480}


@pytest.mark.parametrize(("left", "payable"), [("11:40", 280), ("15:30", 240), ("16:05", 245)])
def test_staying_on_between_the_parts_of_a_shift_is_unpaid(firm, left, payable):
    firm.hires("split")
    firm.passes(f"07:00 in, {left} out")
    assert firm.day("payable_min") == payable


@pytest.mark.parametrize(("hours", "minutes"), [("09:00-17:30", 480), ("10:00-14:00", 240)])
def test_other_hours_for_a_day_keep_the_break_if_they_are_long_enough(firm, hours, minutes):
    firm.hires("day")
    calendar.change_shift(firm.host, "kim", "ana", hours, day_of("Mon"), day_of("Mon"))
    firm.passes(f"{hours[:5]} in, {hours[6:]} out")
    assert firm.pay() == {"regular": minutes}


def test_a_holiday_pays_neither_unpaid_leave_nor_casual_staff(firm):
    firm.hires("day")
    firm.hires("", "bo")
    calendar.add_holiday(firm.host, "kim", None, "Fair", day_of("Tue"), day_of("Tue"))
    firm.leave("Mon", "Wed", type="unpaid")
    assert firm.pay() == {"unpaid:unpaid": 960}


def test_a_mistyped_department_is_refused(firm):
    firm.hires("day", department="Sales")
    selection = firm.selection(department="Slaes")
    with pytest.raises(UsageError, match="Did you mean Sales"):
        build_reports(firm.host, ["payroll"], selection)
