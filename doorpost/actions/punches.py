"""Recording a punch from a badge reader or a kiosk, once however often the device sends it."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal

from common.errors import ServiceError, UsageError
from common.times import iso_utc, parse_day_and_time
from doorpost.actions import visibility
from doorpost.installation import Installation
from events import cameras
from gallery.people import Person
from records import punch_events
from records.accounts import NAME
from records.attendance.queries import known_cameras
from records.database.backend import Transaction
from records.punch_events import PunchEvent

MAX_AHEAD_MIN = 5
MAX_ID_CHARS = 128


@dataclass(frozen=True)
class Punch:
    """What a device sends."""

    punch_id: str
    person_id: str
    device: str
    time: str | None = None
    """ISO 8601, on the site's clock unless it has an offset. None is now."""
    direction: Literal["in", "out"] | None = None
    site: str | None = None
    """None is the person's first site within the caller's limit."""


def record(host: Installation, actor: str, punch: Punch) -> PunchEvent:
    """Returns the stored event. A retry gets the event of the first try, and changes nothing."""
    _check_names(punch)
    host.require_site(punch.site)
    person = visibility.require_person(host, punch.person_id)
    now = datetime.fromtimestamp(host.clock.now().likely_s, UTC)
    event = _event_of(host, punch, person, now)
    local = event.time.astimezone(host.settings.site(event.site).timezone)
    day = local.date()
    _check_time(host, event.time, now)
    visibility.require_person(host, punch.person_id, day)
    with host.database.begin() as connection:
        punch_events.wait_for_turn(connection)
        if earlier := punch_events.find(connection, event.id):
            _require_same(earlier, event, punch)
            return earlier
        if not person.permit.admits(day, needs_consent=False):
            raise ServiceError(
                f"The id {person.person_id!r} is not valid on {day}. "
                "An operator can change the dates in their record."
            )
        _require_own_name(host, connection, punch.device)
        if (stored := punch_events.store(connection, host.redis, event)) is None:
            raise ServiceError(
                f"The id {person.person_id!r} was erased. It takes punches only from the time at "
                "which it is added again."
            )
        way = f" {punch.direction}" if punch.direction else ""
        detail = f"Punched{way} on {local:%Y-%m-%d at %H:%M}, at {punch.device}"
        host.audit(actor, "recorded a punch", person.person_id, detail, connection)
    return stored


def _event_of(host: Installation, punch: Punch, person: Person, now: datetime) -> PunchEvent:
    site = punch.site or next(filter(host.scope.reaches, (*person.sites, *host.scope.sites)))
    zone = host.settings.site(site).timezone
    return PunchEvent(
        id=punch_events.event_id(punch.device, punch.punch_id),
        type="punch",
        time=now if punch.time is None else parse_day_and_time(punch.time, zone),
        camera=punch.device,
        site=site,
        person_id=person.person_id,
        direction=punch.direction,
        punch_id=punch.punch_id,
        timed_by="server" if punch.time is None else "device",
    )


def _check_names(punch: Punch) -> None:
    if not 0 < len(punch.punch_id) <= MAX_ID_CHARS or not punch.punch_id.isprintable():
        raise UsageError(f"A punch's id must be 1 to {MAX_ID_CHARS} printable characters.")
    if not re.fullmatch(NAME, punch.device):
        raise UsageError("A device's name is up to 64 letters, digits, spaces, '.', '@', '_', '-'.")


def _check_time(host: Installation, moment: datetime, now: datetime) -> None:
    if moment > now + timedelta(minutes=MAX_AHEAD_MIN):
        fault = f"over {MAX_AHEAD_MIN} minutes in the future"
    elif moment < now - timedelta(host.settings.records.retention_days):
        fault = "older than the records that are kept"
    else:
        return
    raise UsageError(f"{iso_utc(moment)} is {fault}. Set the device's clock, or give no time.")


def _require_same(earlier: PunchEvent, event: PunchEvent, punch: Punch) -> None:
    """What the device left out was filled in at the first try, and may come out otherwise now."""
    if punch.time is None:
        is_same_time = earlier.timed_by == "server"
    else:
        is_same_time = iso_utc(earlier.time) == iso_utc(event.time)
    is_same_passage = (earlier.person_id, earlier.direction) == (event.person_id, event.direction)
    if not (is_same_time and is_same_passage and punch.site in (None, earlier.site)):
        raise ServiceError(
            f"{punch.device} has used the id {punch.punch_id!r} for another punch. "
            "Give each punch a new id, and send a retry unchanged."
        )


def _require_own_name(host: Installation, connection: Transaction, device: str) -> None:
    """Attendance goes by a camera's name, and leaves out the events of some cameras."""
    known = [*known_cameras(connection, host.settings.rules()), *cameras.registered(host.redis)]
    if device.casefold() in {each.camera.casefold() for each in known}:
        raise UsageError(f"A camera has the name {device!r}. Give the device another name.")
