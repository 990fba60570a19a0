"""An operator's answers to an alarm about this host's clock."""

from common.errors import ServiceError, UsageError
from common.times import parse_day_and_time
from doorpost.actions.alarms import undated_events
from doorpost.installation import Installation
from events.clock import EARLIEST_S, ClockFault, day_of
from events.publishing.publisher import OutboxSender


def confirm(host: Installation, actor: str) -> str:
    """Takes the operator's word that the clock is right. Returns its date, in UTC."""
    with host.audited(actor, "confirmed the clock"):
        now = host.clock.now()
        today = day_of(now.reading.unix_s)
        if now.doubt is ClockFault.UNSET:
            raise ServiceError(f"It cannot be {today}. Set the clock.")
        host.clock.confirm()
    return today


def date_events(host: Installation, actor: str, time: str) -> int:
    """Dates the events of a boot that ended before its clock was set. Returns their number.

    `time` is when the first of them truly happened. The others keep their distance from it.
    """
    with host.audited(actor, "dated events", detail=time):
        if (now := host.clock.now()).doubt:
            raise ServiceError(str(now.alarm))
        if not (waiting := undated_events(host)):
            raise ServiceError("No events wait for a date on this host.")
        true_s = parse_day_and_time(time, host.settings.site(None).timezone).timestamp()
        if not EARLIEST_S < true_s < now.likely_s:
            raise UsageError("Give a past day and its time, as in 2027-03-02T08:00.")
        first = waiting[0].first
        host.clock.date_boot(first.boot, true_s - first.uptime_s)
        OutboxSender(host.redis, host.clock).sweep(host.outbox_dir)
    return waiting[0].events
