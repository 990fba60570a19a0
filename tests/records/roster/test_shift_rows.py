from datetime import date

import pytest

from records.errors import RecordsError
from tests.support.records import passed
from tests.support.rosters import configure, in_days, load, on_days

SHIFTS = {
    "morning": {"start": "07:00", "end": "11:00"},
    "day": {"start": "08:00", "end": "16:30"},
    "evening": {"start": "16:00", "end": "20:00"},
    "night": {"start": "23:00", "end": "08:00"},
}
DATED = "id,shift,shift_from,shift_until\n"


def march(*days):
    return [date(2026, 3, day) for day in days]


@pytest.fixture
def plant(site, redis):
    """Ana has worked days since before the record began."""
    configure(site, shifts=SHIFTS)
    load(site, "id,shift\nana,day")
    passed(redis, "ana", "2026-03-02T14:00")
    return site


def test_an_import_says_who_has_no_shift_unless_there_is_a_default(plant):
    roster = f"{DATED}bo,,,\ncy,night,2099-01-01,2099-01-02\ndee,night,2026-03-01,2026-03-02"
    assert "no shift, and so with no scheduled hours: bo, dee." in load(plant, roster)[1]
    assert "no scheduled hours: bo." in load(plant, "id\nana\nbo")[1]
    configure(plant, shifts=SHIFTS | {"Default": SHIFTS["day"]})
    assert "no shift" not in load(plant, roster)[1]


@pytest.mark.parametrize(
    ("rows", "in_march", "today"),
    [
        ("ana,night,2026-03-02,", ["day", "night", "night"], "night"),
        ("ana,night,2026-03-02,2026-03-02", ["day", "night", "day"], "day"),
        ("ana,day,,\nana,night,2026-03-02,", ["day", "night", "night"], "night"),
        ("ana,night,2026-03-03,\nana,evening,2026-03-02,", ["day", "evening", "night"], "night"),
    ],
)
def test_a_row_s_own_days_apply_though_they_are_past(plant, rows, in_march, today):
    changes, remarks = load(plant, DATED + rows)
    assert on_days(plant, "ana", "shift", *march(1, 2, 3), in_days(plant, 0)) == [*in_march, today]
    assert "from 2026-03-02" in changes["ana"][0]
    assert "reports of past days change: ana." in remarks
    assert load(plant, DATED + rows) == ({"ana": []}, "")


def test_a_period_that_fills_the_gap_between_two_others_is_a_change(plant):
    load(plant, f"{DATED}ana,night,2026-03-01,2026-03-02\nana,night,2026-03-08,2026-03-09")
    load(plant, f"{DATED}ana,night,2026-03-01,2026-03-09")
    assert on_days(plant, "ana", "shift", *march(5)) == ["night"]


def test_what_is_left_out_is_said_with_its_cure(plant):
    _, remarks = load(plant, f"{DATED}ana,night,,2026-03-02\nana,,2026-04-01,")
    assert "give those rows a shift_from" in remarks.partition("Rows: 2.")[0]
    assert "Add the shift. Rows: 3." in remarks

    _, remarks = load(plant, f"{DATED}ana,night,2026-03-02,", since=in_days(plant, 2))
    assert "without a later start date (--from" in remarks
    assert on_days(plant, "ana", "shift", in_days(plant, 1), in_days(plant, 2)) == ["day", "night"]


def test_a_leaver_who_is_reported_late_can_be_backdated_as_the_remark_says(plant):
    roster, day = "id,valid_until\nana,2026-03-02", date(2026, 3, 2)
    assert "again with that day as its start date (--from" in load(plant, roster)[1]
    assert on_days(plant, "ana", "employment", *march(3)) == ["/"]
    changes, _ = load(plant, roster, since=day)
    assert changes == {"ana": ["valid_until 2026-03-02 from 2026-03-02"]}
    assert on_days(plant, "ana", "employment", *march(3)) == ["/2026-03-02"]


def test_rows_with_the_same_days_are_one_split_shift(plant):
    rows = [f"ana,{name},2026-03-02,2026-03-03" for name in ("evening", "morning", "Evening")]
    load(plant, DATED + "\n".join(["ana,day,,", *rows[:2]]))
    assert on_days(plant, "ana", "shift", *march(2, 4)) == ["morning+evening", "day"]
    assert load(plant, DATED + "\n".join(rows[::-1]))[0] == {"ana": []}
    load(plant, f"{DATED}ana,night,2026-03-09,2026-03-09\nana,morning,2026-03-09,2026-03-09")
    assert on_days(plant, "ana", "shift", *march(9)) == ["morning+night"]


def test_only_the_unknown_part_of_a_split_shift_is_remarked_on(plant):
    _, remarks = load(plant, f"{DATED}ana,morning,2099-03-02,\nana,late,2099-03-02,")
    assert remarks.startswith("The shift late has no hours yet.")


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("a,day,,\na,day,2099-03-02,\na,evening,2099-03-02,", "rows 3 and 4 .* hours overlap"),
        ("a,night,2099-03-02,\na,morning,2099-03-02,", "rows 2 and 3 .* hours overlap"),
        ("a,Leave,2099-03-02,\na,morning,2099-03-02,", "rows 2 and 3 .* cannot be part of"),
        ("a,morning+day,,", "row 2 has both morning and day"),
        ("a,morning,,\na,evening,,", r"rows 2 and 3 .* differ in shift.* morning\+evening"),
    ],
)
def test_shifts_that_cannot_both_be_worked_are_refused(plant, rows, cause):
    with pytest.raises(RecordsError, match=cause):
        load(plant, DATED + rows)
    assert plant.gallery.person_ids() == {"ana"}
