"""`doorpost events`."""

import logging
import re
import time
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Annotated

import typer

from doorpost.cli.terminal import Config, Json, opened, print_json
from doorpost.errors import UsageError
from doorpost.signals import ending_quietly

UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}
RETRY_S = 1

log = logging.getLogger(__name__)


def events(
    since: Annotated[
        str | None, typer.Option(help="Captured since: 2026-03-02, 2026-03-02T08:00, 90m or 2d.")
    ] = None,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Wait for more.")] = False,
    schema: Annotated[bool, typer.Option("--schema", help="Print their JSON Schema.")] = False,
    _: Json = True,
    config: Config = None,
) -> None:
    """Print the event stream as JSON Lines."""
    import json

    from redis import ConnectionError, TimeoutError

    from events.history import EventReader
    from events.schema import json_schema

    if schema:
        print(json.dumps(json_schema(), indent=2))
        return
    with ending_quietly(), opened(config) as host:
        start = parse_time(since, host.settings.timezone) if since else None
        host.redis.ping()
        reader = EventReader(host.redis)
        while True:
            try:
                page = reader.read(wait=follow)
            except (ConnectionError, TimeoutError) as error:
                if not follow:
                    raise
                log.warning("Waiting for Redis: %s", error)
                time.sleep(RETRY_S)
                continue
            for _entry_id, event in page:
                # An entry's id says when it was published, which may be much later.
                if start is None or datetime.fromisoformat(event["time"]) >= start:
                    print_json(event)
            if not page and not follow:
                return


def parse_time(text: str, zone: tzinfo | None) -> datetime:
    """An ISO 8601 time, or an age. Without an offset it is local to `zone`, or to this host."""
    if age := re.fullmatch(r"(\d{1,5}) ?([smhd])", text.strip().lower()):
        return datetime.now(UTC) - timedelta(**{UNITS[age[2]]: int(age[1])})
    try:
        moment = datetime.fromisoformat(text.strip().upper())
        return moment if moment.tzinfo else moment.replace(tzinfo=zone).astimezone()
    except ValueError:
        raise UsageError(
            f"{text!r} is not a time. Write 2026-03-02, 2026-03-02T08:00, or an age such as 90m."
        ) from None
