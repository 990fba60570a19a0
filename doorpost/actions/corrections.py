"""Correcting attendance. The original passages stay in place.

`author` is who decided the correction. On the command line, `--by` may name someone else.
"""

from datetime import date, tzinfo
from typing import Literal

from common.times import local_time, parse_day_and_time
from doorpost.actions.visibility import require_person
from doorpost.installation import Installation
from gallery.errors import NoSuchPersonError
from gallery.people import Person
from records import event_queries
from records.attendance import corrections
from records.attendance.corrections import Correction
from records.attendance.days import check_period
from records.database.backend import Transaction

PASSAGES = {"in": "an entry", "out": "an exit", None: "a passage"}
DEEDS = {
    "add": "added {passage}",
    "estimate": "estimated {passage}",
    "accept": "accepted a refused face as {passage}",
    "excuse": "excused {day}",
    "approve": "approved the time worked on {day}",
    "keep": "kept {day} as it is",
}


def add_passage(
    host: Installation,
    actor: str,
    person_id: str,
    time: str,
    direction: Literal["in", "out"] | None,
    *,
    author: str,
    reason: str,
) -> Correction:
    """Adds a passage that no camera saw. `time` is ISO 8601, on the clock of the person's site."""
    person = host.gallery.require(person_id)
    moment = parse_day_and_time(time, host.timezone_of(person))
    require_person(host, person_id, moment.date())
    with host.database.begin() as connection:
        made = corrections.add(connection, person.person_id, moment, direction, author, reason)
        return _audit(host, actor, made, connection)


def accept(host: Installation, actor: str, target: str, *, author: str, reason: str) -> Correction:
    """Makes the spoof with the id `target` count as a passage, since it was the real person."""
    _require_target(host, target)
    with host.database.begin() as connection:
        made = corrections.accept(connection, target, author, reason)
        return _audit(host, actor, made, connection)


def void(host: Installation, actor: str, target: str, *, author: str, reason: str) -> Correction:
    """Makes the passage or the correction with the id `target` count no more.

    A camera's passage may have been someone else's, so what was learnt of the person goes too.
    """
    _require_target(host, target)
    with host.database.begin() as connection:
        made = corrections.void(connection, target, author, reason)
        if event_queries.type_of(connection, target) == "recognized":
            host.gallery.forget_learnt(made.person_id)
        return _audit(host, actor, made, connection)


def excuse(
    host: Installation, actor: str, person_id: str, day: date, *, author: str, reason: str
) -> Correction:
    """Excuses a day's absence, lateness or early leaving."""
    return _decide(host, actor, person_id, day, ("excuse", ""), author, reason)


def confirm_stay(
    host: Installation, actor: str, person_id: str, day: date, *, author: str, reason: str
) -> Correction:
    """Says that the person stayed from this day into the next, so no exit and entry were missed."""
    return _decide(host, actor, person_id, day, ("approve", "stay"), author, reason)


def _decide(
    host: Installation,
    actor: str,
    person_id: str,
    day: date,
    what: tuple[corrections.Kind, str],
    author: str,
    reason: str,
) -> Correction:
    check_period(day, day)
    person = require_person(host, person_id, day)
    zone = host.timezone_of(person)
    wanted = corrections.decision(what[0], person.person_id, day, zone, what[1], author, reason)
    with host.database.begin() as connection:
        return _audit(host, actor, corrections.store_one(connection, wanted), connection)


def _require_target(host: Installation, target: str) -> None:
    """To a limited account, the passages and corrections of others do not exist."""
    host.recorder().catch_up()  # the event may still be in the stream
    if host.scope.is_limited:
        with host.database.connect() as connection:
            row = corrections.find_target(connection, target)
        try:
            zone = host.timezone_of(host.gallery.require(row.person_id))
            require_person(host, row.person_id, local_time(row.time_ms, zone).date())
        except NoSuchPersonError:
            raise corrections.no_such_target(target) from None


def _audit(host: Installation, actor: str, made: Correction, connection: Transaction) -> Correction:
    zone = host.timezone_of(host.gallery.person(made.person_id) or Person(made.person_id))
    deed = _in_words(made, zone, connection)
    detail = f"{deed[0].upper()}{deed[1:]}\nReason: {made.reason.strip()}"
    host.audit(actor, "made a correction", made.person_id, detail, connection)
    return made


def _in_words(made: Correction, zone: tzinfo, connection: Transaction) -> str:
    moment = local_time(made.time_ms, zone)
    passage = f"{PASSAGES[made.direction]} on {moment:%Y-%m-%d at %H:%M}"
    if made.kind != "void":
        return DEEDS[made.kind].format(passage=passage, day=made.day)
    target = corrections.find_target(connection, str(made.target))._asdict()
    if "kind" not in target:
        return f"voided {PASSAGES[target['direction']]} on {moment:%Y-%m-%d at %H:%M}"
    return f"undid: {_in_words(Correction(**target), zone, connection)}"
