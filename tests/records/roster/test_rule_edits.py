from datetime import date, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from records.database import backend
from records.errors import RecordsError
from records.roster import dated_rules, rule_edits
from records.work_rules import Shift

DAYS = [date(2026, 3, 1) + timedelta(n) for n in range(6)]
TODAY = DAYS[3]
FIRST = {"start": "08:00", "end": "16:00"}
CHOICES = {"start": ["07:00", "09:00"], "grace_min": [None, 5, 10], "round_min": [None, 5, 15]}
EDITS = st.sampled_from([(key, value) for key, values in CHOICES.items() for value in values])


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    engine = backend.engine_for(tmp_path_factory.mktemp("rules") / "records.sqlite")
    backend.prepare(engine, must_exist=False)
    yield engine
    engine.dispose()


def shift_of(values):
    keys = {key: value for key, value in values.items() if value is not None}
    pay = {"pay": {"round_min": keys.pop("round_min")}} if "round_min" in keys else {}
    return Shift.model_validate(keys | pay)


def held(connection):
    book = dated_rules.load(connection)
    return [book.on(Shift, "shifts.day", day) for day in DAYS]


@settings(max_examples=60)
@given(st.lists(st.tuples(EDITS, st.sampled_from(DAYS)), max_size=6))
def test_edits_agree_with_a_table_of_each_days_values(database, edits):
    by_day = {day: dict(FIRST) for day in DAYS}
    with database.connect() as connection:
        rule_edits.record(connection, "shifts.day", shift_of(FIRST), None, TODAY)
        for (key, value), since in edits:
            if by_day[DAYS[-1]].get(key) != value:
                for day in DAYS[DAYS.index(since) :]:
                    by_day[day][key] = value
                rule_edits.record(
                    connection, "shifts.day", shift_of(by_day[DAYS[-1]]), since, TODAY
                )
        assert held(connection) == [*map(shift_of, by_day.values())]


def test_split_hours_change_together_and_must_fit_each_days_break(database):
    split, short = {"parts": ["06:00-09:00", "12:00-15:00"]}, {"start": "12:00", "end": "12:30"}
    with database.connect() as connection:

        def edit(values, since):
            rule_edits.record(connection, "shifts.day", shift_of(values), since, TODAY)

        edit(FIRST | {"break_min": 45}, None)
        edit(split, DAYS[4])
        edit({"parts": ["06:00-09:00", "12:00-16:00"]}, DAYS[2])
        assert [len(each.parts) for each in held(connection)] == [0, 0, 2, 2, 2, 2]
        assert [each.break_min for each in held(connection)] == [45] * 4 + [None] * 2
        with pytest.raises(RecordsError, match=f"held on {DAYS[1]}"):
            edit(short, DAYS[1])


@pytest.mark.parametrize("rule", ["pay", "shifts.day"])
def test_pay_rules_from_before_the_console_show_that_there_is_a_file(database_url, rule):
    backend.create_file(engine := backend.engine_for(database_url))
    with backend.changing_tables(engine) as connection:
        backend.migrate(connection, "4")
        dated_rules.store(connection, [dated_rules.Version(rule, 1, date.min, "{}", 0)])
        backend.migrate(connection, "head")
        assert dated_rules.has_seen_a_file(connection) == (rule == "pay")
        assert list(dated_rules.load(connection).versions) == [rule]
    engine.dispose()
