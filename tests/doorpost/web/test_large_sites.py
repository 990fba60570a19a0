"""A request reads what its answer needs, however many people and years of leave there are."""

from datetime import date, timedelta

import pytest

from records.roster import dated_facts
from records.roster.dated_facts import DatedFact
from tests.support.served import served

PEOPLE = 100

ROSTER = "id,department\n" + "".join(f"p{n},{'Dock' if n % 2 else 'Lab'}\n" for n in range(PEOPLE))
DAYS_OFF = [date(2025, 1, 1) + timedelta(40 * n) for n in range(3)]


@pytest.fixture
def leave_read(firm, monkeypatch):
    """Gathers each leave that is read from SQL."""
    firm.imports(ROSTER)
    with firm.host.database.begin() as connection:
        days = ((f"p{n}", day) for n in range(PEOPLE) for day in DAYS_OFF)
        dated_facts.add(
            connection, [DatedFact(who, "leave", "sick", day, day) for who, day in days]
        )
    found = []

    def noting(*values, **named):
        if (fact := DatedFact(*values, **named)).subject == "leave":
            found.append(fact)
        return fact

    noting.__dataclass_fields__ = DatedFact.__dataclass_fields__
    monkeypatch.setattr(dated_facts, "DatedFact", noting)
    return found


def test_lists_and_imports_read_only_the_leave_that_they_show(firm, leave_read):
    with served(firm.host) as client_of:
        admin, foreman = client_of("kim", "admin"), client_of("lee", "operator", ["Dock"])
        assert admin.get("people").json()["total"] == PEOPLE
        assert foreman.get("people").json()["total"] == PEOPLE / 2
        assert admin.post("roster", content=ROSTER.replace("Lab", "Yard")).is_success
        assert leave_read == []

        own = admin.get("calendar", params={"person_id": "p1"}).json()["entries"]
        assert len(leave_read) == len(own) == len(DAYS_OFF)

        leave_read.clear()
        january = foreman.get("calendar", params={"from": "2025-01-01", "to": "2025-01-31"})
        assert january.is_success
        assert len(leave_read) == PEOPLE


def test_an_import_waits_for_the_disk_once_for_many_people(firm):
    def commits():
        return firm.host.redis.info("commandstats").get("cmdstat_exec", {"calls": 0})["calls"]

    before = commits()
    firm.imports(ROSTER)
    assert firm.host.gallery.count_people() == PEOPLE
    assert commits() - before < PEOPLE / 10
