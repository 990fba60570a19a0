"""Reports come in pieces, and read no more than their period needs."""

import multiprocessing
import re
from datetime import date

import pytest
import sqlalchemy as sql

from bench.whole_reports import build_reports
from doorpost.actions import corrections, months, reporting
from doorpost.actions.shared_work import SharedWork
from records.attendance.queries import Reader
from records.errors import RecordsError
from records.payroll import ledger
from records.reports import batches, event_rows, spool, workbooks
from records.reports.person_rows import BY_PERSON
from records.reports.rows import ROW_OF
from records.roster import dated_facts
from tests.support.firm import WHY, file_of

SPRING = "2026-03-01", "2026-04-30"
KINDS = [kind for kind in ROW_OF if kind not in ("inside", "muster")]


@pytest.fixture
def staffed(firm):
    """Three people with days to review in closed March and open April, and the same times."""
    for number, shift in enumerate(("day", "night", "")):
        who = f"p{number}"
        firm.hires(shift, who)
        firm.passes("08:00 in, 16:30 out, Tue 08:00 in, 2026-04-07 08:00 in", who)
        firm.passes("Wed 08:00 in", who, type="spoof", access="denied")
    months.close_month(firm.host, "kim", "2026-03", force=True)
    for who in ("p2", "p0", "p1"):
        corrections.add_passage(firm.host, "kim", who, "2026-03-05T09:00", "in", **WHY)
    return firm


@pytest.fixture
def worked_out(monkeypatch):
    """The ids and the first day of each reading of attendance."""
    calls, real = [], Reader.attendance

    def attendance(self, people, first, *more, **options):
        calls.append(([each.person_id for each in people], first))
        return real(self, people, first, *more, **options)

    monkeypatch.setattr(Reader, "attendance", attendance)
    return calls


def test_the_smallest_pieces_make_the_same_files(staffed, database_url, monkeypatch):
    selection = staffed.selection(*SPRING)
    whole = build_reports(staffed.host, KINDS, selection)
    assert all(each.rows for each in whole)
    assert [row.person_id for row in whole[-1].rows] == ["p2", "p0", "p1"]
    monkeypatch.setattr(ledger, "BATCH_DAYS", 1)
    monkeypatch.setattr(event_rows, "PAGE_EVENTS", 2)
    monkeypatch.setattr(spool, "PAGE_ROWS", 1)
    for report in whole:
        with reporting.report_pieces(staffed.host, [report.kind], selection) as made:
            pieces = [*made]
        assert len([each for each in pieces if each.rows]) > 1
        for form in ("csv", "json", "json_lines"):
            assert file_of(pieces, form) == file_of([report], form)


@pytest.mark.long
def test_a_second_core_gives_the_same_rows_and_is_let_go(staffed, database_url, monkeypatch):
    kinds, selection = sorted(BY_PERSON), staffed.selection(*SPRING)
    alone = build_reports(staffed.host, kinds, selection)
    monkeypatch.setattr(ledger, "BATCH_DAYS", 1)
    monkeypatch.setattr(batches, "MANY_DAYS", 1)
    monkeypatch.setattr(batches, "cores", lambda: 2)
    before = set(multiprocessing.active_children())
    assert build_reports(staffed.host, kinds, selection) == alone
    with reporting.report_pieces(staffed.host, kinds, selection) as pieces:
        next(pieces)
        assert set(multiprocessing.active_children()) > before
    assert set(multiprocessing.active_children()) == before


def test_rows_are_made_only_as_they_are_taken(staffed, worked_out, monkeypatch):
    monkeypatch.setattr(ledger, "BATCH_DAYS", 1)
    with reporting.report_pieces(staffed.host, ["days"], staffed.selection("2026-04")) as pieces:
        assert {row.person_id for row in next(pieces).rows} == {"p0"}
    assert [ids for ids, _ in worked_out] == [["p0"]]


@pytest.mark.parametrize(
    ("month", "change"),
    [
        ("2026-04", lambda host: months.close_month(host, "kim", "2026-04", force=True)),
        ("2026-03", lambda host: months.reopen_month(host, "kim", "2026-03", "a mistake")),
    ],
    ids=["closed", "reopened"],
)
def test_a_payroll_whose_month_changes_midway_is_never_whole(staffed, monkeypatch, month, change):
    monkeypatch.setattr(ledger, "BATCH_DAYS", 1)
    with reporting.report_pieces(staffed.host, ["payroll"], staffed.selection(month)) as pieces:
        next(pieces)
        change(staffed.host)
        with pytest.raises(RecordsError, match="closed or reopened"):
            list(pieces)


@pytest.mark.parametrize(
    ("kind", "rows", "is_counted_first"),
    [("days", 90, True), ("passages", 3, True), ("counted", 3, False)],
)
def test_a_sheet_takes_its_limit_and_no_more(staffed, monkeypatch, kind, rows, is_counted_first):
    def export(limit):
        monkeypatch.setattr(workbooks, "MAX_SHEET_ROWS", limit)
        selection = staffed.selection("2026-04")
        reporting.write_report(staffed.host, None, [kind], selection, "xlsx", chunks.append)

    chunks = []
    with pytest.raises(RecordsError, match="more rows than a sheet holds"):
        export(rows - 1)
    assert not any(chunks)
    assert not (is_counted_first and chunks)
    export(rows)
    assert b"".join(chunks).startswith(b"PK")


def test_days_left_to_review_cost_later_months_nothing(staffed, worked_out):
    months.close_month(staffed.host, "kim", "2026-04", force=True)
    assert [first for _, first in worked_out] == [date(2026, 4, 1), date(2026, 3, 1)]
    worked_out.clear()
    staffed.report("payroll", "2026-05")
    assert date(2026, 3, 1) not in [first for _, first in worked_out]
    assert staffed.report("review", "2026-03")
    corrections.add_passage(staffed.host, "kim", "p0", "2026-03-03T16:30", "out", **WHY)
    assert staffed.pay("2026-05")["regular 2026-03"] == 480


def test_a_month_reads_no_leave_of_other_seasons(firm, monkeypatch):
    firm.hires("day")
    for day in ("2026-01-05", "2026-06-01", "2026-11-02"):
        firm.leave(day)
    read, real = [], dated_facts.load
    monkeypatch.setattr(dated_facts, "load", lambda *given: read.append(real(*given)) or read[-1])
    firm.report("days", "2026-06")
    leave = {fact.first_day for facts in read for fact in facts if fact.subject == "leave"}
    assert leave == {date(2026, 6, 1)}


def test_no_query_scans_a_table_that_grows(staffed):
    host, asked = staffed.host, {}

    @sql.event.listens_for(host.database, "before_cursor_execute")
    def note(_connection, _cursor, statement, parameters, *_):
        if statement.startswith("SELECT"):
            asked[statement] = parameters

    for filters in ({}, {"site": "default"}, {"person_ids": ["p0"]}):
        build_reports(host, [*ROW_OF], staffed.selection(*SPRING, **filters))
    reporting.attendance_today(host, SharedWork(host), "in", lambda *_: True, slice(1))
    months.close_month(host, "kim", "2026-04", force=True)
    months.reopen_month(host, "kim", "2026-04", "a test")
    sql.event.remove(host.database, "before_cursor_execute", note)
    with host.database.connect() as connection:
        steps = [
            step
            for statement, parameters in asked.items()
            for *_, step in connection.exec_driver_sql(
                f"EXPLAIN QUERY PLAN {statement}", parameters
            )
        ]
    growing = "events|corrections|coverage|terms|closed_days|changed_months"
    ways = {found.groups() for step in steps if (found := re.match(rf"(\w+) ({growing})", step))}
    assert ways == {("SEARCH", table) for table in growing.split("|")}
