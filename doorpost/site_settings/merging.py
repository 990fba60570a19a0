"""Adds the console's settings to those of the file and the environment, which win."""

import json
from collections.abc import Sequence
from typing import Any

from common.errors import DoorpostError, UsageError
from doorpost.settings import ConsoleShare, Settings
from doorpost.site_settings import kinds, wording
from doorpost.site_settings.key_ring import KeyRing
from records.settings import StoredSetting

KEY_LOST = (
    "Its password was encrypted with a key that this machine lacks, as after a restore. "
    "Edit the camera, choose to change its login, and type the password again."
)


def merged(settings: Settings, stored: Sequence[StoredSetting], keys: KeyRing) -> Settings:
    """Puts `stored` in place of the console's share. What cannot be used is noted as a fault."""
    settings = without_console(settings)
    from_file = kinds.tables_of(settings).keys()
    wanted = [each for each in stored if each.content and each.name not in from_file]
    faults = {}
    for each in sorted(wanted, key=_dependencies_first):
        try:
            secrets = secrets_of(each, keys)
            value = json.loads(each.content or "")
            table = kinds.parse(each.name, value | secrets if secrets else value)
            added = _with_table(settings, each.name, table)
            if each.name.startswith("cameras."):
                settings = added  # see Settings.usable_cameras
            _check(added, each.name)
            settings = added
            if secrets is None:
                raise UsageError(KEY_LOST)
        except (DoorpostError, ValueError) as error:
            faults[each.name] = wording.sentence(wording.without_keys(str(error)))
    in_effect = kinds.tables_of(settings).keys() - from_file
    return settings.with_console(ConsoleShare(stored, in_effect, faults))


def without_console(settings: Settings) -> Settings:
    """The settings of the file and the environment alone."""
    added = settings.console.in_effect
    single = added & set(kinds.SINGLE)
    update = {kind: Settings.model_fields[kind].default for kind in single}
    for kind in kinds.NAMED:
        tables = getattr(settings, kind).items()
        update[kind] = {name: table for name, table in tables if f"{kind}.{name}" not in added}
    own = settings.model_copy(update=update).with_console(ConsoleShare())
    own.model_fields_set.difference_update(single)
    return own


def secrets_of(setting: StoredSetting, keys: KeyRing) -> dict[str, str] | None:
    """None if they cannot be decrypted."""
    text = keys.unseal(setting.sealed) if setting.sealed else "{}"
    return json.loads(text) if text else None


def _dependencies_first(setting: StoredSetting) -> tuple[int, str]:
    """A kind that only a later Doorpost knows comes last, and gets a fault."""
    kind = setting.name.partition(".")[0]
    return (*kinds.KINDS, kind).index(kind), setting.name


def _with_table(settings: Settings, name: str, table: Any) -> Settings:
    kind, own_name = kinds.split(name)
    value = getattr(settings, kind) | {own_name: table} if own_name else table
    return settings.model_copy(update={kind: value})


def _check(settings: Settings, name: str) -> None:
    """Checks what the setting needs of the others."""
    kind, own_name = kinds.split(name)
    if kind in ("shifts", "rotas"):
        settings.check_rotas([own_name] if kind == "rotas" else [])
    elif kind == "cameras":
        table = settings.cameras[own_name]
        table.resolve(own_name, settings.scene(table.scene))
