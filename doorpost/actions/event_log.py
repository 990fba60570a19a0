"""Reading events, each with its person's name: those recorded, and those that come.

The console reads events all day long, so it gives no actor and leaves no audit entry. What another
program reads leaves Doorpost, and is logged.
"""

from collections.abc import Callable, Mapping, Sequence

from common.spans import Span
from common.times import MINUTE_MS
from doorpost.actions.visibility import Event, events_in_sight
from doorpost.installation import Installation
from events.history import EventReader, time_ms
from records import event_queries
from records.event_queries import BEFORE_ANY_ID, Cursor

LATER_BATCH = 500

Filters = Mapping[str, str | None]
"""The value that each field must have. None accepts any."""


def page_of_events(
    host: Installation,
    actor: str | None,
    filters: Filters,
    span_ms: Span,
    before: Cursor | None,
    limit: int,
) -> tuple[list[Event], Cursor | None]:
    """Returns the newest events first, and where the next page begins.

    For a limited account, a short page is the last only if that is None.
    """
    events, more = _in_sight(host, filters, span_ms, before, limit)
    if actor and events:
        host.audit(actor, "exported events", filters["person_id"], f"{len(events)} events")
    return _with_names(host, events), more


def _in_sight(
    host: Installation, filters: Filters, span_ms: Span, before: Cursor | None, limit: int
) -> tuple[list[Event], Cursor | None]:
    """SQL leaves out most of what the caller may not see, and a further batch makes up for it."""
    found: list[Event] = []
    cursor, size, is_first = before, limit + 1, True
    while True:
        with host.database.connect() as connection:
            batch, cursor = event_queries.page(
                connection, filters, span_ms, cursor, size, host.scope
            )
        found += filter(None, events_in_sight(host, batch))
        if len(found) > limit:
            return found[:limit], (time_ms(found[limit - 1]), found[limit - 1]["id"])
        if cursor is None:
            return found, None
        # The cursor may be that of an event out of sight, so the page ends at a whole minute.
        minute_ms = cursor[0] - cursor[0] % MINUTE_MS + MINUTE_MS
        has_moved_on = before is None or minute_ms < before[0]
        if has_moved_on and (len(batch) < size or not is_first):
            later = [event for event in found if time_ms(event) >= minute_ms]
            return later, (minute_ms, BEFORE_ANY_ID)
        size, is_first = LATER_BATCH, False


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
        in_sight = zip(wanted, events_in_sight(host, list(wanted.values())), strict=True)
        shown = {entry_id: event for entry_id, event in in_sight if event}
        return [*zip(shown, _with_names(host, [*shown.values()]), strict=True)]

    return reader.skip_to(after), new_events


def _with_names(host: Installation, events: Sequence[Event]) -> list[Event]:
    names = host.gallery.names({who for event in events if (who := event.get("person_id"))})
    return [event | {"name": names.get(event.get("person_id") or "")} for event in events]
