"""Reading events, each with its person's name: those recorded, and those that come.

The console reads events all day long, so it gives no actor and leaves no audit entry. What another
program reads leaves Doorpost, and is logged.
"""

from collections.abc import Callable, Mapping
from typing import Any

from doorpost.installation import Installation
from events.history import EventReader
from records import event_queries

Event = dict[str, Any]
Filters = Mapping[str, str | None]
"""The value that each field must have. None accepts any."""
Cursor = tuple[int, str]
"""The time and id of the last event of a page."""


def page_of_events(
    host: Installation,
    actor: str | None,
    filters: Filters,
    span_ms: tuple[int, int],
    before: Cursor | None,
    limit: int,
) -> tuple[list[Event], Cursor | None]:
    """Returns the newest events first, and where the next page begins."""
    with host.database.connect() as connection:
        events, more = event_queries.page(connection, filters, span_ms, before, limit)
    if actor and events:
        host.audit(actor, "exported events", filters["person_id"], f"{len(events)} events")
    return [_with_name(host, event) for event in events], more


def follow_events(
    host: Installation, actor: str | None, filters: Filters, after: str | None
) -> tuple[str, Callable[[], list[tuple[str, Event]]]]:
    """Starts after the stream entry `after`, or else at the end of the stream.

    Returns the id of that start, and a function that gives the new events with their entries' ids.
    """
    reader = EventReader(host.redis)
    if actor:
        host.audit(actor, "followed events", filters["person_id"])

    def new_events() -> list[tuple[str, Event]]:
        return [
            (entry_id.decode(), _with_name(host, event))
            for entry_id, event in reader.read()
            if all(value in (None, event.get(key)) for key, value in filters.items())
        ]

    return reader.skip_to(after), new_events


def _with_name(host: Installation, event: Event) -> Event:
    return event | {"name": host.name_of(event.get("person_id"))}
