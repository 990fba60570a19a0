"""Gives a change in the console its first day, if it concerns a rule that decides pay."""

from datetime import date
from typing import NamedTuple

from common.errors import UsageError
from common.times import today_in
from doorpost.settings import Settings
from records.database.backend import Transaction
from records.roster import dated_rules, rule_edits


class Dating(NamedTuple):
    applies_from: date | None = None
    """The change's first day. None if it is not dated, or holds for all days."""
    holds_from: date | None = None
    """The first day on which all the rule's values hold, which a later change may put off."""


def date_change(
    connection: Transaction, name: str, before: Settings, after: Settings, since: date | None
) -> Dating:
    """Records the rules that differ, now that the setting of that name has changed."""
    old, new = before.dated_tables(), after.dated_tables()
    today, own = today_in(after.site(None).timezone), dated_rules.name_of(name)
    # A shift that comes back, for instance, revives the rotas that had missed it.
    for other in (old.keys() ^ new.keys()) - {own}:
        rule_edits.record(connection, other, new.get(other), None, today)
    if own is None:
        if since:
            raise UsageError("Only a shift, a rota, a site and the pay rules have a first day.")
        return Dating()
    is_same = old.get(own) == new.get(own)
    if since and is_same and before.sites != after.sites:
        raise UsageError(
            "Of a site's settings, only its workdays and pay rules have a first day. "
            "Leave the day empty for this change."
        )
    holds_from = rule_edits.record(connection, own, new.get(own), since, today)
    is_undated = is_same or holds_from == date.min
    return Dating(since or (None if is_undated else today), holds_from)
