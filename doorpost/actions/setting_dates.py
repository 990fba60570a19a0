"""Gives a change in the console its first day, if it concerns a rule that decides pay."""

from datetime import date

from common.errors import UsageError
from common.times import today_in
from doorpost.settings import Settings
from doorpost.site_settings import wording
from records.database.backend import Transaction
from records.roster import dated_rules
from records.settings import StoredSetting


def date_change(
    connection: Transaction,
    before: Settings,
    after: Settings,
    old: StoredSetting | None,
    new: StoredSetting,
    since: date | None,
) -> date | None:
    """Records the rules that differ, and returns the day from which the setting's own holds."""
    old_rules, new_rules = before.dated_tables(), after.dated_tables()
    today, own = today_in(after.site(None).timezone), dated_rules.name_of(new.name)
    # A shift that comes back, for instance, revives the rotas that had missed it.
    for name in (old_rules.keys() ^ new_rules.keys()) - {own}:
        dated_rules.record_change(connection, name, new_rules.get(name), None, today)
    if own is None:
        if since:
            raise UsageError("Only a shift, a rota, a site and the pay rules have a first day.")
        return None
    if old and new.content:
        _require_clear_day(old, new, since, today, is_same=old_rules.get(own) == new_rules.get(own))
    return dated_rules.record_change(connection, own, new_rules.get(own), since, today)


def _require_clear_day(
    old: StoredSetting, new: StoredSetting, since: date | None, today: date, *, is_same: bool
) -> None:
    """`is_same` says that the dated part of the setting has not changed."""
    if old.first_day and old.first_day > today and not (since or is_same):
        raise UsageError(
            f"A change to {wording.title(new.name)} is planned from {old.first_day}, and this one "
            "would include it. Give the day from which both apply."
        )
    if is_same and old.content != new.content and since not in (None, old.first_day):
        raise UsageError(
            "Of a site's settings, only its workdays and pay rules have a first day. "
            "Leave the day empty for this change."
        )
