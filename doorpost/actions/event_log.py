"""Reading events, each with its person's name: those recorded, and those that come.

The console reads events all day long, so it gives no actor and leaves no audit entry. What another
program reads leaves Doorpost, and is logged.
"""

from collections.abc import Callable, Mapping

from doorpost.actions.visibility import Event, events_in_sight
from doorpost.installation import Installation
from events.history import EventReader, time_ms
from records import event_queries

LATER_BATCH = 1000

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
    found: list[Event] = []
    size = limit + 1
    # SQL leaves out most of what the caller may not see, and a further batch makes up for the rest.
    while len(found) <= limit:
        with host.database.connect() as connection:
            batch, before = event_queries.page(
                connection, filters, span_ms, before, size, host.scope
            )
        found += filter(None, events_in_sight(host, batch))
        if before is None:
            break
        size = LATER_BATCH
    events = found[:limit]
    more = (time_ms(events[-1]), events[-1]["id"]) if len(found) > limit else None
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
        wanted = {
            entry_id.decode(): event
            for entry_id, event in reader.read()
            if all(value in (None, event.get(key)) for key, value in filters.items())
        }
        shown = zip(wanted, events_in_sight(host, list(wanted.values())), strict=True)
        return [(entry_id, _with_name(host, event)) for entry_id, event in shown if event]

    return reader.skip_to(after), new_events


def _with_name(host: Installation, event: Event) -> Event:
    return event | {"name": host.name_of(event.get("person_id"))}
