"""Dates an edit that someone makes to a rule in the console.

Only the keys that it changes get its first day. So a backdated edit takes no later change back with
it, and an edit for today brings no planned one forward.
"""

import json
from collections.abc import Iterable
from datetime import date
from typing import Any

from pydantic import ValidationError
from sqlalchemy import Connection

from common.times import now_ms
from records.errors import RecordsError
from records.roster import dated_rules
from records.roster.dated_rules import KINDS, Version
from records.work_rules import Dated

Keys = dict[str, Any]
Timeline = dict[date, Keys | None]
"""A rule's keys from each day on, in order. None means that there is no such rule."""

HOURS = {"start", "end", "parts"}


def record(
    connection: Connection, name: str, table: Dated | None, since: date | None, today: date
) -> date | None:
    """Makes `table` the rule's last version, and returns the day from which that holds.

    If only `since` is new, that moves the latest change.
    """
    versions = dated_rules.load(connection).versions[name]
    timeline, wanted = _timeline(versions), json.loads(dated_rules.content_of(table) or "null")
    last_day = max(timeline, default=None)
    first_day = since or dated_rules.usual_first_day(name, next(iter(versions), None), today)
    stale_from = first_day
    if wanted == _last_of(timeline):
        if not (last_day and since) or since == last_day:
            return last_day
        del timeline[last_day]
        stale_from = min(first_day, last_day)

    edited = _edited(name, timeline, wanted, first_day)
    for old in versions:
        if old.first_day >= stale_from:
            dated_rules.delete(connection, old)
    numbered = enumerate(edited.items(), versions[0].version + 1 if versions else 1)
    added = [
        Version(name, n, day, _checked(name, day, keys), now_ms()) for n, (day, keys) in numbered
    ]
    dated_rules.store(connection, added)
    return max(edited)


def _timeline(newest_first: Iterable[Version]) -> Timeline:
    """Leaves out the versions that a newer one has replaced on all their days."""
    found: Timeline = {}
    for each in newest_first:
        if not found or each.first_day < min(found):
            found[each.first_day] = json.loads(each.content or "null")
    return dict(reversed(found.items()))


def _last_of(timeline: Timeline) -> Keys | None:
    return next(reversed(timeline.values()), None)


def _edited(name: str, timeline: Timeline, wanted: Keys | None, first_day: date) -> Timeline:
    """The timeline from `first_day` on, once the edit is made."""
    last = _last_of(timeline)
    if last is None or wanted is None:
        return {first_day: wanted}
    held = _last_of({day: keys for day, keys in timeline.items() if day <= first_day})
    later = {day: keys for day, keys in timeline.items() if day > first_day}
    has_defaults = not name.startswith(("shifts.", "rotas."))
    edited: Timeline = {}
    following = wanted
    for day, keys in reversed(({first_day: held} | later).items()):
        # On days when a shift did not exist, it becomes what it was next.
        if keys is not None or has_defaults:
            patched = _patched(keys or {}, last, wanted)
            if edited and patched == following:
                edited.popitem()
            following = patched
        elif edited:
            edited.popitem()
        edited[day] = following
    return dict(reversed(edited.items()))


def _patched(keys: Keys, before: Keys, after: Keys) -> Keys:
    """`keys`, with what has changed from `before` to `after`."""
    changed = {key for key in before.keys() | after.keys() if before.get(key) != after.get(key)}
    if changed & HOURS and any("parts" in each for each in (keys, before, after)):
        changed |= HOURS  # a split shift's hours only make sense together
    patched = keys | {key: after.get(key) for key in changed}
    if "pay" in changed:
        patched["pay"] = (
            _patched(*(each.get("pay") or {} for each in (keys, before, after))) or None
        )
    return {key: value for key, value in patched.items() if value is not None}


def _checked(name: str, day: date, keys: Keys | None) -> str | None:
    try:
        kind = KINDS[name.partition(".")[0]]
        return None if keys is None else dated_rules.content_of(kind.model_validate(keys))
    except ValidationError:
        raise RecordsError(
            f"This change does not fit the hours and the break that held on {day}. "
            "Give a later first day."
        ) from None
