"""The shifts, rotas and pay rules: dating each edit of the settings, and listing the versions."""

import json
import logging
from dataclasses import dataclass
from datetime import date
from typing import Any

from common.errors import UsageError
from common.times import today_in
from doorpost.installation import SERVICE, Installation
from doorpost.site_settings.merging import without_console
from doorpost.stores import shared_settings
from records.roster import dated_rules
from records.settings import Rules

FILE_MISSING = (
    "Doorpost needs your settings file to review days and close months, and was started without. "
    "Have it started in that file's folder, or with `--config`. If all settings are in the console "
    "now, an empty doorpost.toml will do."
)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RuleVersion:
    name: str
    """Its table in the settings, such as `shifts.night`."""
    since: date | None
    """None if it holds for all earlier days."""
    settings: dict[str, Any] | None
    """None if the table was removed."""
    with_defaults: dict[str, Any] | None
    """The same, with each key that the table leaves out."""


def current_rules(host: Installation) -> Rules:
    """The settings for attendance, once any edit of them is on record with its first day."""
    shared_settings.follow_database(host)
    settings = host.settings
    rules, own_tables = settings.rules(), without_console(settings).dated_tables()
    with host.database.begin() as connection:
        has_a_file = dated_rules.has_seen_a_file(connection)
        if "pay" in own_tables and not has_a_file:
            dated_rules.note_file(connection)
        # Without the usual file, we cannot tell which of the console's rules it hides.
        tables = own_tables if has_a_file and not settings.is_from_file else settings.dated_tables()
        today = today_in(rules.usual.timezone)
        for each in dated_rules.record(
            connection, tables, host.settings_read_ms, today, is_whole=settings.is_from_file
        ):
            if each.version > 1 or each.first_day != date.min:
                detail = f"[{each.name}], from {each.first_day}"
                host.audit(SERVICE, "read a changed rule", None, detail, connection)
                log.info(
                    "The change to [%s] applies from %s. For another day, set its `since`.",
                    each.name,
                    each.first_day,
                )
    return rules


def lacks_usual_file(host: Installation) -> bool:
    if "pay" in without_console(host.settings).dated_tables():
        return False
    with host.database.connect() as connection:
        return dated_rules.has_seen_a_file(connection)


def require_usual_settings(host: Installation) -> None:
    """Refuses to go on without the settings file, whose time zones and cameras decide the pay."""
    if lacks_usual_file(host):
        raise UsageError(FILE_MISSING)


def list_rules(host: Installation) -> list[RuleVersion]:
    """By name, and the newest version first. On any day, the newest that has begun holds."""
    current_rules(host)
    with host.database.connect() as connection:
        book = dated_rules.load(connection)
    return [
        RuleVersion(
            each.name,
            None if each.first_day == date.min else each.first_day,
            json.loads(each.content or "null"),
            each.table.model_dump(mode="json") if each.table else None,
        )
        for versions in book.versions.values()
        for each in versions
        if not each.name.startswith("sites.")
        or host.scope.reaches(each.name.removeprefix("sites."))
    ]
