"""Who is inside, the month's grid, and the exports."""

import csv
import io
from dataclasses import replace
from datetime import date, datetime, timedelta

import openpyxl

from bench.whole_reports import build_reports
from doorpost.actions import corrections, reporting
from records.reports import exports
from records.reports.today import currents, grouped
from tests.support.firm import WHY, day_of, file_of
from tests.support.records import ms

NIGHT = "2026-03-03T03:30"


def groups_at(firm, time):
    with reporting.reporter_of(firm.host, firm.selection()) as reporter:
        people = [replace(each, photo_ids=("a",)) for each in reporter.people]
        reporter = replace(reporter, people=people, now_ms=ms(time))
        groups = grouped(currents(reporter.ledger), reporter.selection)
    return {
        group: {each.person.person_id + "?" * each.uncertain for each in members}
        for group, members in groups.items()
        if members
    }


def test_everyone_who_may_be_inside_is_on_the_lists_at_night(firm):
    people = {
        "night": ("night", "22:00 in"),
        "returned": ("night", "Tue 02:00 out, 02:30 in"),
        "seen": ("", "Tue 01:00"),
        "guard": ("guard", "08:00 in"),
        "overtime": ("day", "08:00 in"),
        "home": ("day", "08:00 in, 16:30 out"),
        "home-too": ("day", "08:00, 16:30"),
        "unseen": ("night", ""),
        "refused": ("day", ""),
        "habit": ("", "Sun 02:00 in, 05:00 out"),
        "only-out": ("night", "Tue 03:00 out"),
    }
    for who, (shift, passages) in people.items():
        firm.hires(shift, who)
        firm.passes(passages, who)
    firm.passes("Tue 01:00 in", "refused", type="spoof")
    sure, unsure = {"night", "returned", "guard"}, {"seen", "overtime"}
    inside = {row["person_id"]: row["certain"] for row in firm.report("inside", at=NIGHT)}
    assert inside == dict.fromkeys(sure, True) | dict.fromkeys(unsure, False)
    muster = {row["person_id"]: row["certainty"] for row in firm.report("muster", at=NIGHT)}
    assert muster == (
        dict.fromkeys(sure, "inside")
        | dict.fromkeys(unsure, "maybe")
        | dict.fromkeys(("unseen", "only-out", "refused", "habit"), "expected")
    )
    assert groups_at(firm, NIGHT) == {
        "in": sure | {f"{who}?" for who in unsure},
        "missing": {"unseen", "habit"},
        "gone": {"only-out"},
        "away": {"home", "home-too", "refused"},
    }


def test_an_entry_without_an_exit_stays_on_the_muster_list_for_a_week(firm):
    firm.hires("")
    firm.passes("08:00 in")
    days = ("2026-03-08", "2026-03-11")
    assert [len(firm.report("muster", at=f"{day}T12:00")) for day in days] == [1, 0]


def test_the_grid_and_the_export_go_by_the_days_department_in_any_case(firm):
    firm.hires("day", "ana", "Stores")
    firm.hires("day", "bo", "sales")
    firm.imports("id,department\nana,Sales", since=date(2026, 3, 31))
    for department, expected in (("STORES", {"ana": 30}), ("Sales", {"ana": 1, "bo": 31})):
        selection = firm.selection("2026-03", department=department)
        grid = reporting.attendance_grid(firm.host, selection, lambda *_: True, str, slice(9))
        assert {each.person_id: len(each.days) for each in grid.people} == expected
        exported = firm.report("days", "2026-03", department=department)
        assert [day._asdict() for each in grid.people for day in each.days] == exported
        assert [name.casefold() for name in grid.departments] == ["sales", "stores"]


def test_a_workbook_has_real_times_and_durations_and_equals_the_other_forms(firm):
    firm.hires("guard")
    firm.passes("08:00 in, Tue 09:20 out")
    days, pay = build_reports(firm.host, ["days", "payroll"], firm.selection())
    book = openpyxl.load_workbook(io.BytesIO(file_of([days, pay], "xlsx")))
    day = dict(zip(*book["Days"].values, strict=True))
    assert (day["last_out"], day["last_out_offset"]) == (datetime(2026, 3, 3, 9, 20), "+01:00")  # noqa: DTZ001
    headings, *cells = book["Payroll"].values
    in_csv = csv.DictReader(io.StringIO(file_of([pay], "csv").decode("utf-8-sig")))
    for row, values, text in zip(exports.records_of(pay), cells, in_csv, strict=True):
        assert text == {key: str(value or "") for key, value in row.items()}
        real = {key: datetime.fromisoformat(row[key]) for key in ("first_day", "last_day")}
        real["duration"] = timedelta(minutes=row["minutes"])
        assert dict(zip(headings, values, strict=True)) == row | real
    assert [row.duration for row in pay.rows] == ["24:00", "1:20", "8:00"]


def test_a_days_list_marks_what_is_void_and_offers_what_is_missing(firm):
    firm.hires("night")
    _, wrong = firm.passes("22:00 in, Tue 05:00 out")
    for _ in range(2):
        void = corrections.void(firm.host, "kim", wrong["id"], **WHY)
    day = reporting.describe_day(firm.host, "ana", day_of("Mon"))
    assert [each.state for each in day.passages] == ["counted", "void"]
    assert [(each.time[:16], each.direction) for each in day.missing] == [
        ("2026-03-03T06:00", "out")
    ]
    corrections.void(firm.host, "kim", void.id, **WHY)
    rows = firm.report("corrections")
    assert [(row["undoes"], row["undone"]) for row in rows] == [("passage", True), ("void", False)]


def test_a_correction_is_stored_once_until_it_is_undone(firm, database_url):
    firm.hires("day")
    first, again = (firm.adds("2026-03-02T08:00", "in") for _ in range(2))
    assert first == again
    corrections.void(firm.host, "kim", first.id, **WHY)
    assert firm.adds("2026-03-02T08:00", "in").id != first.id
    assert len(firm.report("counted")) == 1
