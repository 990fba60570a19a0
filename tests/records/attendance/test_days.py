"""The status and hours of a day. 2 March 2026 is a Monday; clocks change on the 29th."""

from dataclasses import replace
from datetime import date, timedelta

import pytest

from records.attendance import corrections
from records.roster import dated_facts
from records.roster.dated_facts import DatedFact
from tests.support.records import BERLIN, at, ms, open_database, passed, watched
from tests.support.workplace import MONDAY, YEAR, Workplace


@pytest.fixture
def workplace(redis, tmp_path):
    return Workplace(redis, open_database(tmp_path / "records.sqlite"))


@pytest.mark.parametrize(
    ("passages", "expected"),
    [
        ("08:55 in, 17:10 out", ("present", 8.25, 0, 0)),
        ("09:05:59 in, 17:00 out", ("present", 7.9, 0, 0)),
        ("09:20 in, 16:30 out", ("late", 7.17, 20, 30)),
        ("09:00 in, 12:00 out, 12:30 in, 17:00 out", ("present", 7.5, 0, 0)),
        ("09:00:00 in a, 09:00:03 in b, 17:00:00 out c, 17:00:02 out d", ("present", 8, 0, 0)),
        ("09:00, 12:00, 15:00, 17:30", ("present", 8.5, 0, 0)),
        ("09:00 in, 17:00", ("present", 8, 0, 0)),
        ("08:55 in, 12:00", ("incomplete", 3.08, None, None)),
        ("08:55, 08:58", ("incomplete", None, None, None)),
        ("09:30 in", ("incomplete", None, None, None)),
        ("17:00", ("incomplete", None, None, None)),
        ("12:00 out, 13:00 in, 17:00 out", ("incomplete", 4, None, None)),
        ("09:00 in, 12:00 out, 17:00 out", ("incomplete", 3, None, None)),
        ("", ("absent", 0, None, None)),
    ],
)
def test_a_day_shift(workplace, redis, passages, expected):
    watched(redis, "door", *YEAR)
    workplace.works("day")
    workplace.passes(passages)
    assert workplace.day("status", "hours", "late_min", "left_early_min") == expected


def test_a_missing_exit_is_shown_as_missing_and_listed_for_review(workplace):
    workplace.works("day")
    workplace.passes("09:30 in")
    workplace.passes("17:00 out", "2026-03-03")
    assert workplace.day("first_in", "last_out") == ("2026-03-02T09:30:00+01:00", None)
    assert [row["note"] for row in workplace.report("review", last="2026-03-03")] == [
        "no exit was seen",
        "no entry was seen",
    ]


@pytest.mark.parametrize(
    ("day", "hours"), [("2026-03-06", 8), ("2026-03-28", 7), ("2026-10-24", 9)]
)
@pytest.mark.parametrize("directions", [(" in", " out"), ("", "")])
def test_a_night_belongs_to_its_first_day_and_has_real_hours(
    workplace, redis, day, hours, directions
):
    watched(redis, "door", *YEAR)
    workplace.works("night")
    next_day = str(date.fromisoformat(day) + timedelta(1))
    workplace.passes(f"06:00{directions[1]}", next_day)
    workplace.passes(f"22:00{directions[0]}", day)
    assert workplace.day("status", "hours", "scheduled_hours", day=day) == ("present", hours, hours)
    assert workplace.day("first_in", "last_out", day=next_day) == (None, None)


def test_a_night_before_a_rotas_day_off_is_not_cut_in_two(workplace, redis):
    workplace.works("night")
    workplace.record(
        dated_facts.add, [DatedFact("ana", "shift", "off", date(2026, 3, 7), date(2026, 3, 7))]
    )
    workplace.passes("21:55 in", "2026-03-06")
    workplace.passes("03:10 out, 03:40 in, 06:02 out", "2026-03-07")
    assert [row["status"] for row in workplace.report("days", "2026-03-06", "2026-03-07")] == [
        "present",
        "off",
    ]


def test_days_without_a_face_or_a_consent_on_record_never_become_absences(workplace, redis):
    watched(redis, "door", *YEAR)
    workplace.ana = replace(
        workplace.ana,
        face_changes_s=(1, ms(f"{MONDAY}T00:00") / 1000, ms("2026-03-02T23:00") / 1000),
    )
    workplace.needs_consent = True
    late = DatedFact("ana", "consent", "2026-01-01", made_ms=ms("2026-03-03T23:00"))
    workplace.record(dated_facts.add, [late])
    assert [row["status"] for row in workplace.report(last="2026-03-04")] == [
        "no_coverage",
        "no_coverage",
        "absent",
    ]
    workplace.needs_consent = False
    assert [row["status"] for row in workplace.report(last="2026-03-03")] == [
        "no_coverage",
        "absent",
    ]


def test_overtime_past_the_days_end_stays_with_its_entry(workplace):
    workplace.passes("18:00 in")
    workplace.passes("03:00 out", "2026-03-03")
    assert workplace.day("status", "hours", "scheduled_hours") == ("present", 9, None)


@pytest.mark.parametrize(
    ("outage", "passages", "expected"),
    [
        (("08:50", "08:51"), "", ("no_coverage", None, None)),
        (("08:50", "08:51"), "12:00, 17:00", ("no_coverage", None, 0)),
        (("08:50", "08:51"), "08:55, 17:00", ("present", 0, 0)),
        (("17:00", "17:10"), "09:30, 12:00", ("no_coverage", 30, None)),
        (("13:00", "14:00"), "09:30, 17:00", ("late", 30, 0)),
        (("02:00", "03:00"), "", ("absent", None, None)),
    ],
)
def test_an_outage_makes_nobody_absent_or_late(workplace, redis, outage, passages, expected):
    watched(redis, "front", *YEAR)
    watched(redis, "back", YEAR[0], f"{MONDAY}T{outage[0]}")
    watched(redis, "back", f"{MONDAY}T{outage[1]}", YEAR[1])
    workplace.works("day")
    workplace.passes(passages)
    assert workplace.day("status", "late_min", "left_early_min") == expected


def test_which_cameras_must_have_had_coverage(workplace, redis):
    assert workplace.day("status") == ("no_coverage",)
    watched(redis, "left", YEAR[0], f"{MONDAY}T10:00", entrance="front")
    watched(redis, "right", f"{MONDAY}T09:00", YEAR[1], entrance="front")
    watched(redis, "added later", "2026-06-01T00:00", YEAR[1])
    watched(redis, "removed", YEAR[0], "2026-02-01T00:00")
    watched(redis, "canteen", f"{MONDAY}T11:00", f"{MONDAY}T13:00", attendance=False)
    passed(redis, "ana", f"{MONDAY}T12:00", camera="canteen")
    assert workplace.day("status") == ("absent",)


def test_someone_without_a_photo_is_not_absent(workplace, redis):
    watched(redis, "door", *YEAR)
    workplace.record(dated_facts.add, [DatedFact("ana", "employment", "/")])
    workplace.ana = replace(workplace.ana, photo_ids=(), face_changes_s=())
    assert workplace.day("status", "note") == ("no_coverage", "they had no photo enrolled")


def test_weekends_holidays_leave_and_rotas(workplace, redis):
    watched(redis, "door", *YEAR)
    workplace.works("day")
    march = [None, *(date(2026, 3, number) for number in range(1, 10))]
    workplace.record(
        dated_facts.add,
        [
            DatedFact(None, "holiday", "* Founding day", march[3], march[3]),
            DatedFact(None, "holiday", "north Fair", march[2], march[2]),
            DatedFact("ana", "leave", "sick", march[4], march[4]),
            DatedFact("ana", "shift", "night", march[5], march[7]),
        ],
    )
    rows = workplace.report(last="2026-03-08")
    assert [row["status"] for row in rows] == [
        "absent",
        "off",
        "off",
        "off",
        "absent",
        "absent",
        "off",
    ]
    assert [row["note"] for row in rows[1:3]] == ["Founding day", "sick"]


def test_a_day_that_is_under_way(workplace, redis):
    watched(redis, "door", YEAR[0], f"{MONDAY}T10:00")
    workplace.works("day")
    workplace.now = f"{MONDAY}T08:30"
    assert workplace.report(last="2026-03-04") == []
    workplace.now = f"{MONDAY}T10:00"
    workplace.passes("09:30 in")
    assert workplace.day("status", "last_out", "hours", "note") == (
        "late",
        None,
        None,
        "the day is not over",
    )


def test_corrections_flow_into_lateness_and_totals_and_leave_the_original(redis, database):
    workplace = Workplace(redis, database)
    watched(redis, "door", *YEAR)
    workplace.works("day")
    wrong, _ = workplace.passes("10:00 in, 17:00 out")
    workplace.record(corrections.void, wrong["id"], "kim", "it was a visitor")
    added = workplace.record(
        corrections.add, "ana", at(f"{MONDAY}T09:15"), "in", "kim", "side door"
    )
    excuse = corrections.decision("excuse", "ana", date(2026, 3, 3), BERLIN, "", "kim", "dentist")
    workplace.record(corrections.store_one, excuse)
    [totals] = workplace.report("totals", last="2026-03-04")
    assert [totals[key] for key in ("hours", "late_min", "late", "off", "absent")] == [
        7.75,
        15,
        1,
        1,
        1,
    ]
    assert [row["note"] for row in workplace.report("passages")] == ["void", None]
    assert [(row["by"], row["reason"]) for row in workplace.report("corrections")] == [
        ("kim", "it was a visitor"),
        ("kim", "side door"),
    ]
    workplace.record(corrections.void, added.id, "lee", "a mistake")
    assert workplace.day("status") == ("incomplete",)


def test_who_is_inside(workplace):
    workplace.passes("09:00 in, 12:00 out, 13:00 in")
    inside = []
    for workplace.now in (f"{MONDAY}T12:30", f"{MONDAY}T14:00", "2026-03-03T14:00"):
        inside.append([(row["since"][11:16], row["certain"]) for row in workplace.report("inside")])
    assert inside == [[], [("13:00", True)], [("13:00", False)]]


@pytest.mark.parametrize(("door", "canteen", "expected"), [("in", "out", 1), ("out", "in", 0)])
def test_who_is_inside_ignores_a_recorded_camera_without_attendance(
    workplace, redis, door, canteen, expected
):
    watched(redis, "canteen", *YEAR, attendance=False)  # it is in another host's settings
    workplace.passes(f"09:00 {door} door, 12:00 {canteen} canteen")
    workplace.now = f"{MONDAY}T13:00"
    assert [row["camera"] for row in workplace.report("inside")] == ["door"] * expected


def test_who_is_inside_follows_corrections_and_filters(workplace, redis):
    def inside(**filters):
        rows = workplace.report("inside", **filters)
        return [(row["person_id"], row["name"], row["camera"], row["site"]) for row in rows]

    workplace.now = f"{MONDAY}T13:00"
    workplace.record(dated_facts.add, [DatedFact("ana", "department", "Sales")])
    passed(redis, "bo", f"{MONDAY}T08:00", "in", "gate", site="north")
    [wrong] = workplace.passes("12:00 out")
    workplace.record(corrections.add, "ana", at(f"{MONDAY}T09:00"), "in", "kim", "side door")
    bo, ana = ("bo", None, "gate", "north"), ("ana", "Ana", "(correction)", "default")
    assert inside() == [bo]
    workplace.record(corrections.void, wrong["id"], "kim", "it was a visitor")
    assert inside() == [bo, ana]
    assert inside(site="north") == [bo]
    assert inside(site="default") == inside(department="sales") == [ana]
    assert inside(person_ids=["ana"]) == [ana]


@pytest.mark.parametrize("kind", ["days", "totals", "passages"])
def test_an_empty_department_selects_those_without_one_in_each_report(workplace, kind):
    workplace.passes("09:00 in, 17:00 out")
    assert workplace.report(kind, department="") == workplace.report(kind) != []
    workplace.record(dated_facts.add, [DatedFact("ana", "department", "Sales")])
    passed(workplace.redis, None, f"{MONDAY}T10:00")
    assert workplace.report(kind, department="") == []
