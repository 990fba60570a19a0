"""A factory at 03:30 on Wednesday 15 April 2026, whose one service many browser tests share.

A test that changes anything has a person or a department of its own. January and February belong
to the test that closes a month.
"""

import time
from dataclasses import replace
from datetime import date

from doorpost.actions import accounts
from doorpost.actions.rosters import ImportOptions, import_file
from doorpost.web.auth import COOKIE
from records.accounts import Account
from records.roster import dated_facts
from records.roster.dated_facts import DatedFact
from tests.support.crowds import crowd, enrol
from tests.support.records import at, passed, watched

NOW = at("2026-04-15T03:30")
PASSWORD = "correct horse"
ACCOUNTS = [
    Account("admin", "user", "admin"),
    Account("lee", "user", "operator", ("Plant",)),
    Account("vi", "user", "viewer"),
]
SETTINGS = """
timezone = "Europe/Berlin"
[pay]
overtime_approval = true
[sites.harbour]
timezone = "America/New_York"
[shifts.day]
start = "09:00"
end = "17:00"
[shifts.night]
start = "22:00"
end = "06:00"
days = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
[shifts.long]
start = "08:00"
end = "08:00"
pay = { night = "23:00-05:00" }
[rotas.four]
start = 2026-01-01
pattern = ["night", "night", "off", "off"]
"""
# Id, name, department, shift, first and last day of employment, and passages, all in 2026.
STAFF = [
    ("e18", "Nils", "Plant", "night", "04-14", "", "04-14T22:00 in"),
    ("e19", "Olga", "Plant", "night", "04-14", "", "04-15T02:00 out, 04-15T02:30 in"),
    ("e20", "Per", "plant", "night", "04-14", "", "04-15T01:00"),
    ("e21", "Quinn", "Guard", "long", "04-14", "", "04-14T08:00 in"),
    ("left", "Rae", "Guard", "night", "04-14", "", "04-15T01:30 out"),
    ("unseen", "Sam", "Guard", "night", "04-14", "", ""),
    ("ny", "Tess", "Docks", "", "04-14", "", ""),
    ("e22", "Uma", "Sales", "day", "03-02", "03-02", "03-02T09:00 in, 03-02T17:00 out"),
    ("e23", "Vic", "sales", "day", "03-02", "03-02", "03-02T09:20 in, 03-02T17:00 out"),
    ("add", "Wim", "Office", "day", "03-02", "03-03", "03-02T09:00 in, 03-03T17:00 out"),
    ("excuse", "Xia", "Office", "day", "03-02", "03-02", "03-02T09:00 in"),
    ("ahead", "Yan", "Office", "day", "04-16", "", ""),
    ("night", "Zoe", "Office", "night", "03-31", "03-31", "03-31T22:00 in, 04-01T06:00 out"),
    ("stay", "Abe", "Office", "day", "03-02", "03-03", "03-02T09:00 in, 03-03T17:00 out"),
    ("leave", "Bea", "Office", "day", "04-16", "", ""),
    ("print", "Cy", "Print", "night", "03-01", "03-31", ""),
    ("r1", "Dag", "Yard", "day", "03-02", "03-03", "03-02T09:00 in, 03-03T18:00 in"),
    ("r2", "Eli", "Yard", "day", "03-02", "03-02", "03-02T17:00 out"),
    ("r3", "Fay", "Yard", "day", "03-02", "03-02", ""),
    ("r4", "Gus", "Yard", "day", "03-02", "03-02", "03-02T09:00 in"),
    ("p1", "<b>Ana</b> Peña", "Mill", "day", "01-05", "01-05", "01-05T09:00 in"),
    ("p2", "Łukasz", "Forge", "day", "01-05", "01-05", "01-05T09:00 in, 01-05T18:00 out"),
]


class Factory:
    """Fills an installation, and opens its console once `address` is set."""

    def __init__(self, host, site, redis, model):
        self.address = None
        host.configure(SETTINGS)
        host.step_clock(NOW.timestamp() - time.time())
        _hire(site, model)
        _record_passages(redis)
        self._sessions = {each.name: session_of(site, each) for each in ACCOUNTS}

    def open(self, page, route, user):
        page.clock.install(time=NOW)
        open_as(page, self.address, self._sessions[user], route)


def open_as(page, address, session, route):
    page.context.add_cookies([{"name": COOKIE, "value": session, "url": address}])
    page.goto(f"{address}/#/{route}")


def _hire(site, model):
    ids, lines = [each[0] for each in STAFF], []
    for who, name, department, shift, first, last, _ in STAFF:
        where = "harbour" if who == "ny" else "default"
        until = last and f"2026-{last}"
        lines.append(f"{who},{name},{department},{shift},{where},2026-{first},{until}")
    roster = "\n".join(["id,name,department,shift,sites,valid_from,valid_until", *lines])
    enrol(site.gallery, dict(zip(ids, crowd(len(ids)), strict=True)), model)
    import_file(site, "test", roster.encode(), "", ImportOptions(since=date(2026, 1, 1)))
    for who in ids:
        site.gallery.update(who, lambda person: replace(person, face_changes_s=(1,)))
    with site.database.begin() as connection:
        march = date(2026, 3, 1), date(2026, 3, 31)
        dated_facts.add(connection, [DatedFact("e22", "department", "Stores", *march)])


def _record_passages(redis):
    for camera in ("in", "out"):
        watched(redis, camera, "2025-12-01T00:00", "2026-04-15T05:00", camera, "gate")
    for who, *_, passages in STAFF:
        for moment, *direction in (each.split() for each in passages.split(", ") if each):
            passed(redis, who, f"2026-{moment}", *direction)
    for day in range(1, 32):
        passed(redis, "print", f"2026-03-{day:02}T22:20", "in")
    for moment, direction in (("09:00", "in"), ("17:00", "out")):
        passed(redis, "r3", f"2026-03-02T{moment}", direction, type="spoof")
    passed(redis, "ny", "2026-04-14T20:15-04:00", "in", "kiosk", site="harbour", type="punch")


def session_of(site, account):
    ticket = accounts.add_account(site, "test", account)
    return accounts.use_ticket(site, ticket, PASSWORD, "127.0.0.1").secret
