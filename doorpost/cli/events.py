"""`doorpost events`."""

import logging
import time
from datetime import datetime
from typing import Annotated

import typer

from doorpost.cli.terminal import Json, opened, print_json
from doorpost.cli.times import parse_time
from doorpost.runtime.signals import ending_quietly

RETRY_S = 1

log = logging.getLogger(__name__)


def events(
    since: Annotated[
        str | None, typer.Option(help="Captured since: 2026-03-02, 2026-03-02T08:00, 90m or 2d.")
    ] = None,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Wait for more.")] = False,
    schema: Annotated[bool, typer.Option("--schema", help="Print their JSON Schema.")] = False,
    _: Json = True,
) -> None:
    """Print the event stream as JSON Lines."""
    import json

    from redis import ConnectionError, TimeoutError

    from events.history import EventReader
    from events.schema import json_schema

    if schema:
        print(json.dumps(json_schema(), indent=2))
        return
    # Reading the stream must not wait for the database.
    with ending_quietly(), opened(with_imports=False) as host:
        start = parse_time(since, host.settings.site(None).timezone) if since else None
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
            # An entry's id says when it was published, which may be much later.
            wanted = (e for _, e in page if not start or datetime.fromisoformat(e["time"]) >= start)
            print_json(*wanted)
            if not page and not follow:
                return
