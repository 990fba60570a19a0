"""The hours of days with imperfect passages, and of work at any hour and of any length."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from common.times import now_ms
from doorpost.actions import calendar, corrections, erasure
from events.messages import Coverage
from records.errors import RecordsError
from records.recorder import store_coverage
from tests.support.firm import WHY, day_of
from tests.support.records import ms, passed

DAYS = {
    "a lunch on site is not paid": ("day", "08:00 in, 16:30 out", "present", 8.5, 480),
    "a break that was seen comes off once": (
        "day",
        "08:00 in, 12:00 out, 12:30 in, 16:30 out",
        "present",
        8,
        480,
    ),
    "the rest of a short break comes off": (
        "day",
        "08:00 in, 12:00 out, 12:20 in, 16:30 out",
        "present",
        8.17,
        480,
    ),
    "a long break is not paid": (
        "day",
        "08:00 in, 12:00 out, 13:00 in, 16:30 out",
        "present",
        7.5,
        450,
    ),
    "a short day has no break": ("day", "08:00 in, 11:00 out", "present", 3, 180),
    "unless the sightings show one": ("day", "08:00, 12:00, 12:25, 14:00", "present", 6, 335),
    "a missed return": ("day", "08:00 in, 12:00 out, 16:30 out", "incomplete", 4, 240),
    "a missed exit to lunch": ("day", "08:00 in, 12:30 in, 16:30 out", "incomplete", 4, 240),
    "a missed exit without directions": ("day", "08:00, 12:00, 12:30", "incomplete", 4.5, 270),
    "a repeated entry": ("day", "07:55 in, 08:00 in, 16:30 out", "present", 8.58, 480),
    "a repeated exit": ("day", "08:00 in, 16:30 out, 16:35 out", "present", 8.5, 480),
    "a sighting in the car park": ("day", "08:00 in, 16:30 out, 16:35", "present", 8.5, 480),
    "24 hours": ("guard", "07:55 in, Tue 08:05 out", "present", 24.17, 1445),
    "24 hours without directions": (
        "guard",
        "07:55, 20:00, 20:30, Tue 08:05",
        "present",
        24.17,
        1445,
    ),
    "30 hours on a shift of 24": ("guard", "08:00 in, Tue 14:00 out", "present", 30, 1800),
    "overtime into the night": ("day", "08:00 in, Tue 03:00 out", "present", 19, 1110),
    "the same without directions": ("day", "08:00, Tue 02:00", "present", 18, 1050),
    "overtime until the next morning": ("day", "08:00 in, Tue 09:00 out", "present", 25, 1470),
    "a night in place of the day": ("day", "22:00, Tue 05:00", "late", 7, 390),
    "a night without a shift": (
        "",
        "22:00 in, Tue 02:00 out, 03:00 in, 06:00 out",
        "present",
        7,
        420,
    ),
    "the same without directions, twice": (
        "",
        "22:00, Tue 06:00, 22:00, Wed 06:00",
        "present",
        8,
        480,
    ),
    "a quick return without a shift": ("", "14:00, 22:00, Tue 06:00, 14:00", "present", 8, 480),
    "a day and a night without either": (
        "",
        "08:00, Tue 08:00, Thu 08:00, Fri 08:00",
        "present",
        24,
        1440,
    ),
    "a door that sees only arrivals": (
        "",
        "08:00, Tue 08:05, Wed 07:55, Thu 08:00",
        "incomplete",
        None,
        0,
    ),
    "ten days without a shift": ("", "08:00 in, 2026-03-12 08:00 out", "present", 240, 14400),
    "a missed exit and a missed entry": ("day", "08:00 in, Tue 16:30 out", "incomplete", None, 0),
    "the same, between two lunches": (
        "day",
        "08:00 in, 12:00 out, 12:30 in, Tue 12:00 out",
        "incomplete",
        4,
        240,
    ),
    "the same, over days off": ("guard", "08:00 in, Fri 08:00 out", "incomplete", None, 0),
    "the same, by their habit": (
        "",
        "2026-02-26 08:00 in, 16:00 out, 2026-02-27 08:00 in, 16:00 out, "
        "Mon 08:00 in, Tue 16:00 out",
        "incomplete",
        None,
        0,
    ),
}


@pytest.mark.parametrize(
    ("shift", "passages", "status", "hours", "payable"), DAYS.values(), ids=DAYS
)
def test_monday(firm, shift, passages, status, hours, payable):
    firm.hires(shift)
    firm.passes(passages)
    assert firm.day("status hours payable_min") == (status, hours, payable)
    assert firm.report("days", "2026-03")[1] == firm.report("days", "Mon")[0]


def test_the_certain_hours_of_a_day_with_a_gap_are_in_the_totals(firm):
    firm.hires("day")
    firm.passes("08:00 in, 12:00 out, 16:30 out")
    [total] = firm.report("totals")
    assert (total["hours"], total["proposed_min"], total["to_review"]) == (4, 240, 1)


@pytest.mark.parametrize(
    ("passages", "direction", "expected"),
    [
        ("12:00, 16:20", "in", ("present", 8.33)),
        ("12:00, 15:00", None, ("present", 7)),
        ("12:30 in, 16:30 out", "in", ("incomplete", 4)),
        ("12:30 in, 16:30 out", None, ("incomplete", 4)),
    ],
)
def test_an_added_entry_takes_no_hours_away(firm, passages, direction, expected):
    firm.hires("day")
    firm.passes(passages)
    firm.adds("2026-03-02T08:00", direction)
    assert firm.day("status hours") == expected


def test_a_24_hour_shift_leaves_the_days_around_it_off(firm):
    firm.hires("guard")
    firm.passes("07:55 in, Tue 08:05 out")
    assert [row["status"] for row in firm.report("days", "Sun", "Tue")] == ["off", "present", "off"]


@pytest.mark.parametrize("shift", ["split", "morning+evening", "siesta", "two rows"])
def test_a_split_shift(firm, shift):
    firm.hires("day" if shift == "two rows" else shift)
    if shift == "two rows":
        rows = (f"ana,{part},2026-03-02,2026-03-06\n" for part in ("morning", "evening"))
        firm.imports("id,shift,shift_from,shift_until\n" + "".join(rows))
    firm.passes("07:00 in, 11:00 out, 16:45 in, 20:00 out, Tue 07:00 in, 11:00 out")
    firm.passes("Wed 07:00, 11:00, 16:00, 20:00, Thu 07:00 in, 20:00 out")
    keys = ("late_min", "left_early_min", "hours", "scheduled_hours", "payable_min")
    assert [[row[key] for key in keys] for row in firm.report("days", "Mon", "Thu")] == [
        [45, 0, 7.25, 8, 435],
        [0, 240, 4, 8, 240],
        [0, 0, 8, 8, 480],
        [0, 0, 13, 8, 480],
    ]


def test_a_call_out_is_apart_from_the_shift(firm):
    firm.hires("day")
    firm.passes("08:00 in, 16:30 out, Tue 01:00 in, 03:00 out, 09:00 in, 16:30 out")
    firm.passes("Wed 08:00, 16:30, Thu 01:00, 03:00, 08:00, 16:30")
    keys = "first_in late_min break_min call_out_min hours"
    assert firm.day(keys, "Tue") == ("2026-03-03T09:00:00+01:00", 60, 0, 120, 9.5)
    assert firm.day(keys, "Thu") == ("2026-03-05T08:00:00+01:00", 0, 0, 120, 10.5)


def test_one_stay_over_two_shifts_attends_both(firm):
    firm.hires("night")
    calendar.change_shift(firm.host, "kim", "ana", "06:00-14:00", day_of("Tue"), day_of("Tue"))
    firm.passes("22:00 in, Tue 14:00 out")
    rows = firm.report("days", "Mon", "Tue")
    assert [(row["status"], row["hours"]) for row in rows] == [("present", 8)] * 2
    assert len(firm.report("counted", "Mon", "Tue")) == 2


def test_a_stay_into_the_next_workday_counts_once_it_is_confirmed(firm):
    firm.hires("day")
    firm.passes("08:00 in, Tue 16:30 out")
    corrections.confirm_stay(firm.host, "kim", "ana", day_of("Mon"), **WHY)
    assert [row["hours"] for row in firm.report("days", "Mon", "Tue")] == [24, 8.5]
    assert firm.report("review", "Mon", "Tue") == []


def test_nobody_is_absent_in_the_middle_of_their_stay(firm):
    firm.hires("")
    firm.passes("08:00 in, 2026-03-12 08:00 out")
    assert firm.day("status hours", "2026-03-09") == ("present", 0)


def test_twelve_hour_nights_without_a_shift_or_directions_read_alike_in_any_period(firm):
    firm.hires("")
    for day in range(2, 16):
        firm.passes(f"2026-03-{day:02} 19:00, 2026-03-{day + 1:02} 07:00")
    assert firm.day("first_in hours", "2026-03-09") == ("2026-03-09T19:00:00+01:00", 12)


def test_an_excuse_takes_away_the_lateness_and_not_the_schedule(firm):
    firm.hires("day")
    firm.passes("08:40 in, 16:30 out, Tue 08:00 in")
    for day in ("Mon", "Tue", "Wed", "2030-03-04"):
        corrections.excuse(firm.host, "kim", "ana", day_of(day), author="kim", reason="dentist")
    keys = "status hours scheduled_hours late_min overtime_min"
    assert firm.day(keys) == ("present", 7.83, 8, 0, 0)
    assert firm.day("note", "Tue") == "no exit was seen; excused: dentist"
    for day in ("Wed", "2030-03-04"):
        assert firm.day("status payable_min note", day) == ("off", 0, "excused: dentist")


@pytest.mark.parametrize("last", ["2026-03-07", "2026-03-08"])
def test_a_row_for_days_that_the_shift_lacks_makes_them_workdays(firm, last):
    firm.hires("day")
    firm.imports(f"id,shift,shift_from,shift_until\nana,day,2026-03-07,{last}")
    firm.passes("Sat 08:45 in, 16:30 out")
    assert firm.day("status scheduled_hours late_min", "Sat") == ("late", 8, 45)
    assert firm.day("status", "2026-03-14") == "off"


def test_what_scanned_footage_shows_outlasts_the_persons_photo(firm):
    firm.hires("day")
    firm.hires("day", "bo")
    enrolled_s = now_ms() / 1000 - 10
    for who, changes_s in (("ana", (enrolled_s,)), ("bo", (enrolled_s + 3600,))):
        firm.host.gallery.update(who, lambda p, at=changes_s: replace(p, face_changes_s=at))
    with firm.host.database.begin() as connection:
        scanned = Coverage("door", "scan", ms("2026-03-02T00:00"), ms("2026-03-03T00:00"))
        store_coverage(connection, [scanned], rescanned=True)
    before = [row["status"] for row in firm.report()]
    firm.host.gallery.update(
        "ana", lambda p: replace(p, face_changes_s=(enrolled_s, enrolled_s + 60))
    )
    erasure.retire(firm.host, "kim", ["ana"])
    # Bo's photo came after the scan, which therefore could not have recognised him.
    assert [row["status"] for row in firm.report()] == before == ["absent", "no_coverage"]


def test_a_passage_in_the_future_is_refused_or_flagged_and_never_counts(firm):
    firm.hires("")
    day = datetime.now(UTC).date() + timedelta(60)
    with pytest.raises(RecordsError, match="still to come"):
        firm.adds(f"{day}T08:00", "in")
    for time, direction in (("08:00", "in"), ("16:30", "out")):
        passed(firm.host.redis, "ana", f"{day}T{time}", direction)
    assert [row["note"] for row in firm.report("passages", str(day))] == ["future"] * 2
    assert firm.day("hours payable_min review", str(day)) == (None, 0, "future")
    assert firm.report("counted", str(day), at=f"{day + timedelta(1)}T12:00") == []


def test_a_punch_counts_for_someone_without_a_photo(firm):
    firm.imports("id,shift\nana,day")
    firm.passes("08:20 in, 16:30 out", type="punch")
    assert firm.day("status late_min payable_min") == ("late", 20, 460)


def test_lone_sightings_on_several_days_make_no_nights_for_a_day_worker(firm):
    firm.hires("")
    for day in range(23, 28):
        firm.passes(f"2026-02-{day} 08:00, 16:00")
    firm.passes("16:05, Tue 15:39, Wed 07:35")
    assert [row["hours"] for row in firm.report("days", "Mon", "Wed")] == [None] * 3
