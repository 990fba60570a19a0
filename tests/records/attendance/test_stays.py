"""Stays and days as a pure function, against simulated true stays."""

from datetime import date
from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from common.spans import length, overlap
from common.times import HOUR_MS, MINUTE_MS, dates_from
from gallery.people import Person
from records.attendance.coverage import FOR_EVER_MS
from records.attendance.passages import Passage
from records.attendance.timeline import timeline_of
from records.roster.calendar import Calendar
from records.roster.dated_facts import DatedFact, History
from records.roster.dated_rules import RuleBook
from records.settings import Rules, Site
from tests.support.records import BERLIN

ANA = Person("ana")
FIRST_DAYS = st.sampled_from([date(2026, 3, 2), date(2026, 3, 24), date(2026, 10, 20)])
"""The last two weeks hold a change of the clock."""

HOURS = ["06:00-14:00", "08:00-16:30", "14:00-22:00", "22:00-06:00", "19:00-07:00", "08:00-08:00"]
ROTAS = st.lists(
    st.sampled_from([*HOURS, "07:00-11:00+16:00-20:00", "off"]), min_size=8, max_size=8
)


def minutes(low, high):
    return st.integers(low, high).map(lambda count: count * MINUTE_MS)


def schedules_of(first, rota):
    dates = dates_from(first, date.fromordinal(first.toordinal() + 40))
    facts = [
        DatedFact("ana", "shift", shift, day, day)
        for day, shift in zip(dates[1:], rota, strict=False)
    ]
    calendar = Calendar(Rules(Site(BERLIN), {}, {}, []), RuleBook([]), History(facts))
    return calendar.days_of(ANA, dates)


def passages_of(stays, *, directed=True):
    ways = ("in", "out") if directed else (None, None)
    return [
        Passage(time_ms, way) for stay in stays for time_ms, way in zip(stay, ways, strict=True)
    ]


def known_by_day(schedules, passages):
    timeline = timeline_of(ANA, schedules, passages, (), FOR_EVER_MS)
    return {n: sum(stay.known_ms for stay in stays) for n, stays in timeline.by_day.items()}


@st.composite
def shifts_worked(draw):
    """A rota that changes daily, with at least eight hours' rest, and each day's true stays."""
    first, rota = draw(FIRST_DAYS), draw(ROTAS)
    end_ms = 0
    for n in range(len(rota)):
        parts = schedules_of(first, rota)[n + 1].parts
        if parts and parts[0][0] - end_ms < 8 * HOUR_MS:
            rota[n] = "off"
        elif parts:
            end_ms = parts[-1][1]
    schedules, true = schedules_of(first, rota), {}
    for n, day in enumerate(schedules):
        for start_ms, end_ms in day.parts:
            times = [start_ms + draw(minutes(-60, 45)), end_ms + draw(minutes(-45, 110))]
            if draw(st.booleans()):
                out_ms = (start_ms + end_ms) // 2 - draw(minutes(0, 40))
                times[1:1] = out_ms, out_ms + draw(minutes(5, 55))
            true.setdefault(n, []).extend(zip(times[::2], times[1::2], strict=True))
    return schedules, true


@settings(max_examples=100)
@given(shifts_worked(), st.booleans())
def test_with_every_passage_each_day_has_its_true_time(worked, directed):
    schedules, true = worked
    stays = [stay for own in true.values() for stay in own]
    found = known_by_day(schedules, passages_of(stays, directed=directed))
    for n, own in true.items():
        # Without directions, a break within a part of the shift is not measured.
        breaks_ms = [b[0] - a[1] for a, b in pairwise(own) if b[0] - a[1] < HOUR_MS]
        assert found.pop(n) == length(own) + (0 if directed else sum(breaks_ms))
    assert not found


@settings(max_examples=150)
@given(shifts_worked(), st.data())
def test_with_passages_missed_no_rest_at_home_is_certain_time(worked, data):
    schedules, true = worked
    spells = [(own[0][0], own[-1][1]) for own in true.values()]
    passages = passages_of([stay for own in true.values() for stay in own])
    seen = [each for each in passages if data.draw(st.integers(0, 3))]
    for stay in timeline_of(ANA, schedules, seen, (), FOR_EVER_MS).stays:
        assert overlap(spells, stay.start_ms, stay.end_ms) == stay.known_ms


@settings(max_examples=150)
@given(
    FIRST_DAYS,
    minutes(0, 1439),
    st.lists(minutes(20, 4000), min_size=1, max_size=3),
    minutes(3, 230),
)
def test_a_spell_of_any_length_and_hour_is_whole_on_the_day_that_it_began(
    first, hour_ms, lengths, break_ms
):
    schedules, stays = schedules_of(first, []), []
    start_ms = schedules[1].midnight_ms + hour_ms
    for length_ms in lengths:
        stays.append((start_ms, start_ms + length_ms))
        start_ms += length_ms + break_ms
    assert known_by_day(schedules, passages_of(stays)) == {1: length(stays)}


@settings(max_examples=100)
@given(FIRST_DAYS, minutes(0, 1439), minutes(60, 800), st.integers(1, 5))
def test_daily_work_at_any_hour_is_found_without_a_shift_or_directions(
    first, hour_ms, length_ms, count
):
    schedules = schedules_of(first, [])
    starts_ms = [schedules[1].midnight_ms + hour_ms + n * 24 * HOUR_MS for n in range(count)]
    stays = [(start_ms, start_ms + length_ms) for start_ms in starts_ms]
    found = timeline_of(ANA, schedules, passages_of(stays, directed=False), (), FOR_EVER_MS).stays
    assert [(stay.start_ms, stay.end_ms) for stay in found] == stays


@settings(max_examples=200)
@given(
    FIRST_DAYS,
    ROTAS | st.just([]),
    st.dictionaries(st.integers(0, 6 * 24 * HOUR_MS), st.sampled_from(["in", "out", None])),
)
def test_no_time_is_invented_or_counted_twice_and_a_second_camera_changes_nothing(
    first, rota, sightings
):
    schedules = schedules_of(first, rota)
    passages = [Passage(schedules[1].midnight_ms + at, sightings[at]) for at in sorted(sightings)]
    timeline = timeline_of(ANA, schedules, passages, (), FOR_EVER_MS)
    ends_ms = [end_ms for stay in timeline.stays for end_ms in (stay.start_ms, stay.end_ms)]
    assert ends_ms == sorted(ends_ms)
    assert set(ends_ms) <= {each.time_ms for each in passages}
    by_day = known_by_day(schedules, passages)
    assert sum(by_day.values()) == sum(stay.known_ms for stay in timeline.stays)
    assert known_by_day(schedules, [each for each in passages for _ in range(2)]) == by_day
