"""A site whose record is written and reported on without a service."""

from datetime import date

from bench.whole_reports import joined
from common.times import now_ms
from gallery.people import Person
from records.recorder import Recorder
from records.reports import exports
from records.reports.builder import Reporter
from records.reports.selection import Selection
from records.roster import dated_facts, dated_rules
from records.roster.dated_facts import DatedFact
from records.settings import Rules, Site
from records.work_rules import PayRules, Shift
from tests.support.records import BERLIN, ms, passed

SHIFTS = {
    "day": Shift(start="9:00", end="17:00", grace_min=5),
    "night": Shift(start="22:00", end="06:00", days=["Friday", "sat"]),
}
MONDAY, YEAR = "2026-03-02", ("2026-01-01T00:00", "2027-01-01T00:00")


class Workplace:
    """One site with one employee, Ana, and shorthands to record her passages and report on them."""

    def __init__(self, redis, database):
        self.redis, self.database = redis, database
        self.ana = Person("ana", "Ana", photo_ids=("a",), face_changes_s=(1,))
        self.needs_consent = False
        self.now = "2027-01-01T00:00"
        self.defines({f"shifts.{name}": shift for name, shift in SHIFTS.items()})

    def defines(self, tables, today=date.min):
        with self.database.begin() as connection:
            dated_rules.record(connection, {"pay": PayRules(), **tables}, now_ms(), today)

    def works(self, shift):
        return self.record(dated_facts.add, [DatedFact("ana", "shift", shift)])

    def record(self, function, *arguments):
        Recorder(self.redis, self.database).catch_up()
        with self.database.begin() as connection:
            return function(connection, *arguments)

    def passes(self, text, day=MONDAY):
        """Publishes passages such as "08:55 in, 17:00 out", in reverse: order must not matter."""
        words = [each.split() for each in filter(None, text.split(", "))]
        events = [passed(self.redis, "ana", f"{day}T{time}", *more) for time, *more in words[::-1]]
        return events[::-1]

    def report(self, kind="days", first=MONDAY, last=None, **filters):
        period = date.fromisoformat(first), date.fromisoformat(last or first)
        selection = Selection(*period, **filters)
        rules = Rules(Site(BERLIN, self.needs_consent), {}, SHIFTS, [])
        [found] = self.record(
            lambda c: joined(
                [kind], Reporter(c, rules, [self.ana], selection, ms(self.now)).pieces([kind])
            )
        )
        return list(exports.records_of(found))

    def day(self, *keys, day=MONDAY):
        [row] = self.report(first=day)
        return tuple(row[key] for key in keys)
