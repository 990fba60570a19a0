"""`doorpost clock`."""

from typing import Annotated

import typer

from common.errors import ServiceError, UsageError
from doorpost.cli.terminal import Config, audited, note
from doorpost.cli.times import parse_time

app = typer.Typer(no_args_is_help=True, help="Answer an alarm about this host's clock.")


@app.command()
def confirm(config: Config = None) -> None:
    """Say that the clock is right, as after a long pause. Old records are then deleted again."""
    from events.clock import ClockFault, day_of

    with audited(config, "confirmed the clock") as host:
        if (now := host.clock.now()).doubt is ClockFault.UNSET:
            raise ServiceError(f"It cannot be {day_of(now.reading.unix_s)}. Set the clock.")
        host.clock.confirm()
    note(f"Today is {day_of(now.reading.unix_s)} in UTC.")


@app.command("date")
def date_events(
    time: Annotated[str, typer.Argument(help="When the first of them truly happened.")],
    config: Config = None,
) -> None:
    """Date the events of a host that was switched off before its clock was set."""
    from doorpost.actions.alarms import undatable
    from events.clock import EARLIEST_S
    from events.publishing.publisher import OutboxSender

    with audited(config, "dated events", detail=time) as host:
        if (now := host.clock.now()).doubt:
            raise ServiceError(str(now.alarm))
        if not (waiting := undatable(host)):
            raise ServiceError("No events wait for a date on this host.")
        true_s = parse_time(time, host.settings.site(None).timezone).timestamp()
        if ":" not in time or not EARLIEST_S < true_s < now.likely_s:
            raise UsageError("Give a past day and its time, as in 2027-03-02T08:00.")
        first = waiting[0].first
        host.clock.date_boot(first.boot, true_s - first.uptime_s)
        OutboxSender(host.redis, host.clock).sweep(host.outbox_dir)
    note(f"Events dated: {waiting[0].events}.")
