"""The review queue: what is proposed, on what evidence, and what accepting it does."""

import json

import pytest

from bench import payroll
from common.errors import ServiceError, UsageError
from doorpost.actions import corrections
from events.schema import ATTENDANCE
from records.attendance import feed
from tests.support.firm import WHY
from tests.support.records import hint, ms, watched

GAPS = {
    "exit": ("day", "08:00 in", "add out 16:30", 480),
    "entry": ("day", "16:30 out", "add in 08:00", 480),
    "return": ("day", "08:00 in, 12:00 out, 16:30 out", "add in 12:30", 480),
    "exit to lunch": ("day", "08:00 in, 12:30 in, 16:30 out", "add out 12:00", 480),
    "both ends": ("day", "12:00 out, 12:30 in", "add in 08:00, out 16:30", 480),
    "an afternoon": ("day", "08:00 in, 12:00 out", "add in 12:30, out 16:30", 480),
    "all but one": ("day", "12:00 out", "add in 08:00, in 12:30, out 16:30", 480),
    "all but one, without a direction": ("day", "12:00", "add in 08:00, out 16:30", 480),
    "a night's exit": ("night", "22:00", "add out Tue 06:00", 480),
    "a part of a split shift": ("split", "07:00 in", "add out 11:00, in 16:00, out 20:00", 480),
    "no shift": ("", "09:15 in", "add out 17:15", 480),
}


@pytest.mark.parametrize(("shift", "passages", "proposal", "payable"), GAPS.values(), ids=GAPS)
def test_an_estimate_is_marked_and_paid_only_once_accepted(
    firm, shift, passages, proposal, payable
):
    firm.hires(shift)
    firm.passes(passages)
    [item], (hours, certain) = firm.report("review"), firm.day("hours payable_min")
    assert (item["proposal"], certain) == (proposal, 60 * (hours or 0))
    assert firm.decides("accept", ids=[item["id"]]).decided == 1
    assert firm.day("status hours payable_min review") == ("present", hours or 0, payable, None)
    assert firm.day("estimated_min proposed_min") == (item["proposed_min"], 0)
    assert firm.pay()["estimated"] == payable - certain
    assert sum(row["estimated"] for row in firm.report("counted")) == proposal.count(",") + 1


def test_an_estimate_gives_way_to_the_real_passage_and_can_be_undone(firm):
    firm.hires("day")
    firm.passes("08:00 in, Tue 08:00 in")
    firm.decides("accept")
    firm.passes("17:30 out")
    assert firm.day("hours estimated_min exit_seen") == (9.5, 0, True)
    assert firm.day("exit_seen", "Tue") is False
    [estimate] = firm.report("corrections", "Tue")
    corrections.void(firm.host, "kim", estimate["id"], **WHY)
    assert firm.day("payable_min review", "Tue") == (0, "gap")


def test_the_feed_marks_an_estimate(firm):
    firm.hires("day")
    firm.passes("08:00 in")
    firm.decides("accept")
    host = firm.host
    with host.database.begin() as connection:
        now_ms = ms("2026-04-01T00:00")
        feed.publish_changes(
            connection, host.redis, host.settings.rules(), host.gallery.person, now_ms
        )
    sent = [json.loads(fields[b"json"]) for _, fields in host.redis.xrange(ATTENDANCE)]
    marks = {each["type"]: each.get("estimated") for each in sent}
    assert marks == {"correction": None, "check_in": None, "check_out": True}


def test_a_hint_gives_the_time_and_then_counts_as_seen(firm):
    firm.hires("day")
    firm.passes("08:00 in, Tue 08:00 in, 16:30 out")
    firm.passes("15:10 out, Tue 12:00 out", None, nearest=hint("ana"))
    [item] = firm.report("review", "Mon", "Tue")
    assert item["evidence"] == "15:10: an unknown face at out was nearest to them"
    firm.decides("accept")
    assert firm.day("hours estimated_min") == (7.17, 0)


def test_an_absence_is_in_the_queue_only_with_evidence_and_a_spoof_must_be_asked_for(firm):
    firm.hires("day")
    firm.passes("08:05 in, 16:30 out", type="spoof")
    firm.passes("Tue 16:35 out", None, nearest=hint("ana"))
    causes = {row["date"]: row["review"] for row in firm.report("review", "2026-03")}
    assert causes == {"2026-03-02": "spoof", "2026-03-03": "nearest"}
    outcome = firm.decides("accept")
    assert (outcome.decided, outcome.passed_over, firm.day("status")) == (1, 1, "absent")
    firm.decides("accept", cause="spoof")
    assert firm.day("status hours") == ("late", 8.42)
    assert all(row["accepted"] for row in firm.report("spoofs"))


@pytest.mark.parametrize(
    ("end", "proposal"), [("17:00", "add in 08:00, out 16:30"), ("08:22", None)]
)
def test_an_outage_is_evidence_only_where_it_could_hide_the_whole_stay(firm, end, proposal):
    firm.hires("day")
    watched(firm.host.redis, "yard", "2026-01-01T00:00", "2026-03-02T08:20")
    watched(firm.host.redis, "yard", f"2026-03-02T{end}", "2027-01-01T00:00")
    [item] = firm.report("review")
    assert (item["review"], item["proposal"]) == ("unwatched", proposal)
    assert ("yard was not watched" in item["evidence"]) == bool(proposal)
    assert firm.decides("accept").decided == 0


@pytest.mark.parametrize(("left", "payable"), [("10:30", 150), ("21:00", 750)])
def test_a_true_time_replaces_an_estimate_however_far_off(firm, left, payable):
    firm.hires("day")
    firm.passes("08:00 in")
    firm.decides("accept")
    firm.adds(f"2026-03-02T{left}", "out")
    assert firm.day("payable_min estimated_min review") == (payable, 0, None)


def test_a_late_sick_note_takes_the_place_of_an_estimate(firm):
    firm.hires("day")
    firm.passes("08:00 in, 12:00 out")
    firm.decides("accept")
    firm.leave("Mon", type="sick", half="second")
    assert (firm.pay(), firm.day("review")) == ({"regular": 240, "leave:sick": 240}, None)


def test_a_day_that_is_kept_returns_when_it_changes_and_a_stale_id_is_refused(firm):
    firm.hires("day")
    firm.passes("Sat 09:00 in")
    [item] = firm.report("review", "Sat")
    with pytest.raises(UsageError, match="Nothing is proposed"):
        firm.decides("accept", ids=[item["id"]])
    firm.decides("keep", ids=[item["id"]])
    assert firm.day("status review", "Sat") == ("incomplete", None)
    firm.passes("Sat 13:00 in")
    assert firm.day("review", "Sat") == "gap"
    with pytest.raises(ServiceError, match="has changed"):
        firm.decides("keep", ids=[item["id"]])


def test_overtime_that_needs_approval_is_approved_up_to_what_was_seen(firm):
    firm.configure("[pay]\novertime_approval = true")
    firm.hires("day")
    firm.passes("08:00 in, 23:00 out")
    keys = "overtime_min pending_overtime_min night_min review"
    assert firm.day(keys) == (0, 390, 0, "overtime")
    firm.decides("accept")
    assert firm.day(keys) == (390, 0, 60, None)
    firm.passes("23:20 in, 23:50 out")
    assert firm.day("overtime_min pending_overtime_min") == (390, 30)


@pytest.mark.parametrize(
    ("passages", "cause", "before", "after"),
    [
        ("05:00 in, 13:30 out", "early", 330, 480),
        ("08:00 in, Tue 07:00 out", "long_stay", 1350, 1350),
    ],
)
def test_unusual_work_is_neither_lost_nor_paid_unnoticed(firm, passages, cause, before, after):
    firm.hires("day")
    firm.passes(passages)
    assert firm.day("review payable_min") == (cause, before)
    firm.decides("accept", cause=cause)
    assert firm.day("review payable_min") == (None, after)


def test_nothing_is_proposed_while_the_day_is_under_way(firm):
    firm.hires("")
    firm.passes("22:00 in")
    assert firm.day("status review", at="2026-03-03T03:30") == ("present", None)


def test_a_simulated_month_is_exact_and_with_misses_comes_near_after_the_review():
    with payroll.simulated(people=60, missed=0, seed=7) as month:
        assert month.paid_min() == month.true_min()
    with payroll.simulated(people=150, missed=0.1, seed=7) as month:
        found = {what for what, _, _ in payroll.findings(month)}
        assert "wrong" in found
        assert not found & {"wrong and overlooked", "too many certain hours"}
        payroll.review.decide(month.host, "kim", "accept", payroll.SELECTION, author="kim")
        assert month.paid_min().total() == pytest.approx(month.true_min().total(), rel=0.01)


def test_an_outage_is_no_evidence_for_someone_who_punches(firm):
    firm.imports("id,shift,sites\nana,day,kiosk-only")
    [item] = firm.report("review")
    assert (item["review"], item["proposal"]) == ("unwatched", None)
