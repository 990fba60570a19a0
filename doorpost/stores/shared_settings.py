"""Keeps `host.settings` in step with the console's settings.

SQL holds them. Redis has a copy, for hosts that have only workers, and for when SQL is down. If one
store has lost changes that the other has, it gets them back.
"""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from pydantic import TypeAdapter, ValidationError
from redis import Redis, RedisError

from common.times import now_ms
from doorpost.installation import Installation
from doorpost.settings import Settings
from doorpost.site_settings import kinds
from doorpost.site_settings.merging import KEY_LOST, merged, without_console
from doorpost.stores import joint_changes
from records.settings import StoredSetting

if TYPE_CHECKING:
    from records.database.backend import Transaction

COPY = "doorpost:settings"
"""A hash with `all` the current settings, and the `newest` of them, which is cheap to poll."""

STORED = TypeAdapter(list[StoredSetting])
REPLACING = threading.Lock()


def follow_copy(host: Installation) -> None:
    """Takes the settings from Redis. If it has none, they stay as they are."""

    def read(known: Sequence[StoredSetting]) -> Sequence[StoredSetting]:
        is_known = _copied(host.redis, "newest") == known[:1]
        return known if is_known else _copied(host.redis, "all") or known

    _follow(host, read)


def follow_database(host: Installation) -> None:
    """Takes the settings from SQL, after evening out the two stores if Redis answers."""
    from records import stored_settings

    def read(known: Sequence[StoredSetting]) -> Sequence[StoredSetting]:
        with host.database.connect() as connection:
            is_known = stored_settings.newest(connection) == next(iter(known), None)
            return known if is_known else stored_settings.current(connection)

    with suppress(RedisError):
        _even_out(host)
    _follow(host, read)


def replace_file(host: Installation, settings: Settings) -> None:
    """Puts the file's new settings in place of its old ones."""
    with REPLACING:
        host.settings = merged(settings, host.settings.console.stored, host.key_ring)
        host.settings_read_ms = now_ms()


def _follow(
    host: Installation, read: Callable[[Sequence[StoredSetting]], Sequence[StoredSetting]]
) -> None:
    """Reads again if another thread has changed the settings meanwhile."""
    while True:
        before = host.settings
        stored = read(before.console.stored)
        if stored is before.console.stored and KEY_LOST not in before.console.faults.values():
            return
        after = merged(before, stored, host.key_ring)
        with REPLACING:
            if host.settings is before:
                if after.console != before.console:
                    host.settings = after
                return


def _even_out(host: Installation) -> None:
    from records import stored_settings

    def compare(pipe: Any) -> None:
        copied = next(iter(_copied(pipe, "newest")), None)
        with host.database.begin() as connection:
            newest = stored_settings.newest(connection)
            # A restore replaces one store after the other, and may take both back in time.
            if newest == copied or joint_changes.is_restoring(host):
                return
            if copied and copied.version > (newest.version if newest else 0):
                _take_back(host, connection, _copied(pipe, "all"), newest.version if newest else 0)
            stored = stored_settings.current(connection)
        pipe.multi()
        fields = {"all": STORED.dump_json(stored), "newest": STORED.dump_json(stored[:1])}
        pipe.hset(COPY, mapping=fields)

    host.key_ring.pool()
    host.redis.transaction(compare, COPY)


def _take_back(
    host: Installation, connection: "Transaction", copied: Sequence[StoredSetting], known: int
) -> None:
    """Gives SQL the changes after the version `known` again, each rule with its first day."""
    from records import stored_settings
    from records.roster import dated_rules, rule_edits

    lost = [each for each in copied if each.version > known]
    stored_settings.add_missing(connection, lost)
    settings = merged(host.settings, copied, host.key_ring)
    from_file, tables = kinds.tables_of(without_console(settings)), settings.dated_tables()
    for each in lost:
        if (
            (rule := dated_rules.name_of(each.name))
            and each.first_day
            and each.name not in from_file
        ):
            day = each.first_day
            rule_edits.record(connection, rule, tables.get(rule), since=day, today=day)


def _copied(redis: Redis, field: str) -> list[StoredSetting]:
    text: Any = redis.hget(COPY, field)
    try:
        return STORED.validate_json(text or "[]")
    except ValidationError:  # damaged, and so written again from SQL
        return []
