"""The settings that the console can make: listing, saving, removing and exporting them."""

import json
import re
from dataclasses import dataclass, replace
from datetime import date
from typing import Any, Literal

from common.errors import NotFoundError, ServiceError, UsageError
from common.times import now_ms
from doorpost.actions import setting_checks
from doorpost.actions.camera_settings import shown_and_secret
from doorpost.actions.rules import current_rules
from doorpost.actions.setting_dates import date_change
from doorpost.actions.visibility import require_unlimited
from doorpost.installation import Installation
from doorpost.settings import Settings
from doorpost.site_settings import camera_secrets, kinds, merging, wording
from doorpost.stores import shared_settings
from records import stored_settings
from records.settings import StoredSetting


@dataclass(frozen=True)
class Setting:
    name: str
    """Its place in doorpost.toml, such as `timezone` or `cameras.front`."""
    value: Any
    """With the file's keys. A password is left out, and a secret in a URL shows as `***`."""
    version: int
    """Send it back with a change. It is 0 for a setting from the file."""
    source: Literal["file", "console"]
    fault: str | None = None
    """Why it cannot be used."""
    has_password: bool = False
    since: date | None = None
    """The day from which a rule of the console holds as it is, unless it holds for all days."""


@dataclass(frozen=True)
class SettingChange:
    name: str
    version: int
    value: Any
    """None if the setting was removed."""
    author: str
    made_ms: int
    description: str


def list_settings(host: Installation) -> list[Setting]:
    """Those of the file and the environment, and those of the console that they do not hide."""
    require_unlimited(host, "see the settings")
    shared_settings.follow_database(host)
    settings = host.settings
    own = kinds.tables_of(merging.without_console(settings))
    found = [_from_file(name, table) for name, table in own.items() if table is not None]
    found += [
        _from_console(settings, each)
        for each in settings.console.stored
        if each.content and each.name not in own
    ]
    return sorted(found, key=lambda each: each.name.casefold())


def list_changes(
    host: Installation, of_kinds: tuple[str, ...], before: int | None, limit: int
) -> list[SettingChange]:
    """The newest first, from below the version `before`."""
    require_unlimited(host, "see the settings")
    with host.database.connect() as connection:
        versions = stored_settings.history(connection, of_kinds, before, limit)
    return [
        SettingChange(v.name, v.version, _value_of(v), v.author, v.made_ms, v.description)
        for v in versions
    ]


def save_setting(
    host: Installation, actor: str, name: str, value: Any, version: int, since: date | None = None
) -> Setting:
    """Adds a setting if `version` is 0, and else replaces that version of it.

    `since` is the first day for a shift, a rota, pay rules or a site's workdays.
    """
    kind, own_name = kinds.split(name := name.strip())
    name = f"{kind}.{own_name.strip()}" if own_name else name
    kinds.check_name(name)
    if value is None:
        raise UsageError("The setting needs a value. To go back to the default, remove it.")
    return _from_console(*_change(host, actor, name, value, version, since))


def remove_setting(host: Installation, actor: str, name: str, version: int) -> None:
    _change(host, actor, name, None, version, None)


def export_settings(host: Installation, actor: str) -> dict[str, Any]:
    """The console's settings, nested as in doorpost.toml, and without secrets."""
    shared_settings.follow_database(host)
    tables: dict[str, Any] = {}
    for each in sorted(host.settings.console.stored, key=lambda each: each.name):
        kind, _, own_name = each.name.partition(".")
        if each.content:
            parent = tables.setdefault(kind, {}) if own_name else tables
            parent[own_name or kind] = _value_of(each)
    host.audit(actor, "exported the settings")
    return tables


def _change(
    host: Installation, actor: str, name: str, value: Any, version: int, since: date | None
) -> tuple[Settings, StoredSetting]:
    """Checks the change against all other settings, and so begins again if one of them changes."""
    require_unlimited(host, "change the settings")
    while True:
        current_rules(host)
        before = host.settings
        old = _require_version(before, name, version, is_removal=value is None)
        newest = before.console.newest
        new = StoredSetting(newest.version + 1 if newest else 1, name, None, None, actor, now_ms())
        if value is not None:
            new = _filled(host, new, value)
        others = [each for each in before.console.stored if each.name != name]
        after = merging.merged(before, [new, *others], host.key_ring)
        setting_checks.check_change(host, name, before, after)
        remarks = _secrets_changed(host, old, new)
        if old and old.content == new.content and not remarks and since in (None, old.first_day):
            return before, old
        with host.database.connect() as connection:
            applies_from, first_day = date_change(connection, name, before, after, since)
            remarks += [f"applies from {applies_from}"] if applies_from else []
            description = wording.change(name, _value_of(old), _value_of(new), *remarks)
            new = replace(new, description=description, first_day=first_day)
            if not stored_settings.add(connection, new):
                continue  # which rolls back
            verb = "removed" if value is None else "changed" if old else "added"
            host.audit(actor, f"{verb} a setting", name, description, connection)
            connection.commit()
        shared_settings.follow_database(host)
        return after, new


def _require_version(
    settings: Settings, name: str, version: int, *, is_removal: bool
) -> StoredSetting | None:
    """Returns the version that the caller has seen, if it is still the last."""
    title = wording.title(name)
    kinds.split(name)
    if name in kinds.tables_of(merging.without_console(settings)):
        raise ServiceError(
            wording.sentence(f"{title} comes from doorpost.toml, and can only be changed there")
        )
    last = next((each for each in settings.console.stored if each.name == name), None)
    current = last if last and last.content else None
    if version == (current.version if current else 0) and (current or not is_removal):
        return current
    if last is None or (is_removal and not current):
        raise NotFoundError(wording.sentence(f"{title} does not exist"))
    if not version and "." in name:
        raise ServiceError(wording.sentence(f"{title} exists already. Use another name"))
    raise ServiceError(
        f"{last.author} has {'changed' if current else 'removed'} {title} since you opened it, so "
        "your change was not saved. Open it again, to see it as it is now."
    )


def _filled(host: Installation, setting: StoredSetting, value: Any) -> StoredSetting:
    kind, own_name = kinds.split(setting.name)
    if kind == "cameras":
        table, secrets = shown_and_secret(host, own_name, value)
        if secrets:
            setting = replace(setting, sealed=host.key_ring.seal(json.dumps(secrets)))
    else:
        table = kinds.parse(setting.name, value)
    if any(getattr(each, "since", None) for each in (table, getattr(table, "pay", None))):
        raise UsageError("Give since beside the value. It dates one change.")
    content = json.dumps(kinds.value_of(setting.name, table), ensure_ascii=False)
    if re.search(r"(?<!\\)(?:\\\\)*\\[ubfnrt]", content):
        raise UsageError("A setting cannot hold a line break or another control character.")
    return replace(setting, content=content)


def _secrets_changed(
    host: Installation, old: StoredSetting | None, new: StoredSetting
) -> list[str]:
    if not (old and new.content):
        return []
    before, after = (merging.secrets_of(each, host.key_ring) for each in (old, new))
    return [] if before == after else ["another password" if after else "no password any more"]


def _from_file(name: str, table: Any) -> Setting:
    try:
        value = kinds.value_of(name, table)
    except ValueError as error:  # a camera's URL, which `serve` never reads
        return Setting(name, {}, 0, "file", wording.sentence(str(error)))
    return Setting(name, value, 0, "file", None, _has_password(name, table))


def _from_console(settings: Settings, stored: StoredSetting) -> Setting:
    table = settings.cameras.get(stored.name.partition(".")[2])
    fault = settings.console.faults.get(stored.name)
    has_password = _has_password(stored.name, table)
    since = None if stored.first_day == date.min else stored.first_day
    value = _value_of(stored)
    return Setting(stored.name, value, stored.version, "console", fault, has_password, since)


def _has_password(name: str, table: Any) -> bool:
    return bool(name.startswith("cameras.") and table and camera_secrets.has_password(table))


def _value_of(stored: StoredSetting | None) -> Any:
    return json.loads(stored.content) if stored and stored.content else None
