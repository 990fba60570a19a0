"""Bringing the gallery up to what imports have put into SQL: at once, or when their day comes.

An import counts once SQL has committed, and SQL then holds the steps that are left. See
`doorpost.stores.joint_changes`.
"""

from contextlib import nullcontext

from common.times import local_time
from doorpost.actions.person_words import differences
from doorpost.installation import SERVICE, Installation
from doorpost.stores import erased_ids, joint_changes
from doorpost.stores.scrubbing import scrubbing
from gallery.people import Person
from records import retention
from records.database import pending
from records.database.backend import Transaction
from records.roster import importing, waiting
from records.roster.waiting import WaitingChange


def finish(host: Installation) -> None:
    """Finishes an import that was interrupted, and makes the changes whose day has come."""
    with joint_changes.running(host, "import"):
        catch_up(host)


def apply_due(host: Installation) -> None:
    """Makes the changes whose day has come. If there are none, it takes no lock."""
    if _due(host):
        finish(host)


def catch_up(host: Installation) -> None:
    """As `finish`, for a caller who holds the lock of imports."""
    run_pending(host)
    if due := _due(host):
        with joint_changes.flagged(host, "import"):
            with host.database.begin() as connection:
                for step in importing.begin_due(due, connection, host.clock.now().likely_ms):
                    who = str(step.person_id)
                    detail = differences(
                        host.gallery.person(who) or Person(who), step.detail["row"]
                    )
                    host.audit(SERVICE, "made a change that had waited", who, detail, connection)
                    if importing.deletes_face(step):
                        audit_withdrawal(host, SERVICE, who, connection)
            run_pending(host)


def run_pending(host: Installation) -> None:
    with host.database.connect() as connection:
        steps = pending.steps(connection, "import")
    if steps:
        erased = erased_ids.erased_among(host, (str(step.person_id) for step in steps))
        steps = [step for step in steps if step.person_id not in erased]
        with scrubbing(host) if any(map(importing.deletes_face, steps)) else nullcontext():
            importing.finish(steps, host.gallery, host.collected_views)
        with host.database.begin() as connection:
            pending.clear(connection, "import")


def audit_withdrawal(host: Installation, actor: str, who: str, connection: Transaction) -> None:
    host.audit(actor, "deleted a face, as consent was withdrawn", who, "", connection)


def waiting_for(host: Installation, person_id: str) -> list[WaitingChange]:
    with host.database.connect() as connection:
        return waiting.load(connection, person_id)


def _due(host: Installation) -> list[WaitingChange]:
    """Nothing is due while the clock is in doubt, since a change cannot be taken back."""
    zones = {host.settings.site(name).timezone for name in (None, *host.settings.sites)}
    now_ms = host.clock.now().likely_ms
    today = {zone: local_time(now_ms, zone).date() for zone in zones}
    with host.database.connect() as connection:
        near = waiting.load(connection, until=max(today.values()))
        if not near or retention.compare_clock(connection, host.clock).doubt:
            return []
    people = host.gallery.people({each.person_id for each in near})
    days = {person.person_id: today[host.timezone_of(person)] for person in people}
    return [each for each in near if each.person_id in days and each.day <= days[each.person_id]]
