"""A real installation from a doorpost.toml, used through its actions as a payroll clerk would."""

from dataclasses import replace
from datetime import date

from pydantic import SecretStr

from bench.whole_reports import joined
from common.months import days_of
from common.times import now_ms
from doorpost.actions import calendar, corrections, reporting, review, rosters
from doorpost.installation import Installation
from doorpost.settings import load_settings
from records.reports import exports
from records.reports.builder import Reporter
from records.reports.selection import Selection
from tests.support.records import ms, passed, watched

MONDAY = date(2026, 3, 2)
WEEK = ("Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat")
WHY = {"author": "kim", "reason": "she told me"}
SETTINGS = """
timezone = "Europe/Berlin"
[shifts]
day = {start = "08:00", end = "16:30", break_min = 30}
late = {start = "14:00", end = "22:00"}
night = {start = "22:00", end = "06:00", days = ["mon", "tue", "wed", "thu", "fri", "sat"]}
guard = {start = "08:00", end = "08:00", days = ["mon", "thu"]}
morning = {start = "07:00", end = "11:00"}
evening = {start = "16:00", end = "20:00"}
split = {parts = ["07:00-11:00", "16:00-20:00"]}
siesta = {start = "07:00", end = "20:00", break_min = 300}
"""


def day_of(text):
    """A date in ISO 8601, or a weekday from Sunday 1 to Saturday 7 March 2026."""
    return date(2026, 3, 1 + WEEK.index(text)) if text in WEEK else date.fromisoformat(text)


def file_of(reports, form):
    chunks = []
    exports.write_file(
        [*dict.fromkeys(each.kind for each in reports)], reports, form, chunks.append
    )
    return b"".join(chunks)


class Firm:
    """Ana works here. All entrances were watched all year."""

    def __init__(self, folder, redis_url, database_url=None):
        self._path = folder / "doorpost.toml"
        self._own = {"data_dir": folder / "data", "redis_url": SecretStr(redis_url)}
        self._own["database_url"] = database_url and SecretStr(database_url)
        self.host = Installation(self._settings(SETTINGS))

    def watch(self):
        watched(self.host.redis, "door", "2026-01-01T00:00", "2027-01-01T00:00")

    def _settings(self, toml):
        self._path.write_text(toml)
        return load_settings(self._path).model_copy(update=self._own)

    def configure(self, more="", usual=SETTINGS):
        self.host.settings, self.host.settings_read_ms = self._settings(usual + more), now_ms()

    def imports(self, roster, since=None):
        options = rosters.ImportOptions(since=since or date(2026, 1, 1))
        rosters.import_file(self.host, "kim", roster.encode(), "roster", options)

    def hires(self, shift, who="ana", department=""):
        self.imports(f"id,name,shift,department\n{who},{who.title()},{shift},{department}")
        self.host.gallery.update(who, lambda person: replace(person, face_changes_s=(1,)))

    def passes(self, text, who="ana", **more):
        """Publishes passages such as "08:00 in, Tue 02:00 out, 09:00". The first day is Monday."""
        day, events = MONDAY, []
        for words in (each.split() for each in filter(None, text.split(", "))):
            if ":" not in words[0]:
                day = day_of(words.pop(0))
            events.append(passed(self.host.redis, who, f"{day}T{words[0]}", *words[1:], **more))
        return events

    def adds(self, time, direction=None):
        return corrections.add_passage(self.host, "kim", "ana", time, direction, **WHY)

    def leave(self, first, last=None, **wanted):
        leave = calendar.LeaveWanted(day_of(first), day_of(last or first), **wanted)
        return calendar.give_leave(self.host, "kim", "ana", leave)

    def selection(self, first="Mon", last=None, **filters):
        """`first` may be a month."""
        period = days_of(first) if len(first) == 7 else (day_of(first), day_of(last or first))
        return Selection(*period, **filters)

    def report(self, kind="days", *period, at=None, **filters):
        with reporting.reporter_of(self.host, self.selection(*period, **filters)) as usual:
            reporter: Reporter = replace(usual, now_ms=ms(at)) if at else usual
            return [*exports.records_of(joined([kind], reporter.pieces([kind]))[0])]

    def day(self, keys, day="Mon", **more):
        """Some columns of the one row of that day."""
        [row] = self.report("days", day, **more)
        values = tuple(row[key] for key in keys.split())
        return values if len(values) > 1 else values[0]

    def pay(self, month="2026-03"):
        """The minutes by pay code. An adjustment's code is followed by its month."""
        rows = self.report("payroll", month)
        return {f"{row['code']} {row['adjusts'] or ''}".strip(): row["minutes"] for row in rows}

    def decides(self, verdict, *period, **more):
        selection = self.selection(*period or ["2026-03"])
        return review.decide(self.host, "kim", verdict, selection, author="kim", **more)
