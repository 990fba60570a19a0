"""Checks a camera that comes from the web, and adds the secrets that were not typed again."""

import json
import re
from typing import Any

from pydantic import SecretStr

from common.errors import UsageError
from doorpost.installation import Installation
from doorpost.site_settings import kinds, merging, wording
from doorpost.site_settings.camera_secrets import MASK, shown, without_login
from stream.address import PORTS, Address
from stream.cameras import OTHER_LOGIN, CameraSettings

FILE_KEYS = ("password_file", "ca_file")


def camera_table(host: Installation, name: str, value: Any) -> CameraSettings:
    """A password that is left out is the stored one, as long as it goes to the same device."""
    typed = _as_typed(name, value)
    try:
        table = _with_stored_secrets(host, name, typed)
        table.resolve(name, host.settings.scene(table.scene))
    except ValueError as error:
        raise UsageError(wording.sentence(str(error))) from None
    return table


def shown_and_secret(
    host: Installation, name: str, value: Any
) -> tuple[CameraSettings, dict[str, str]]:
    """The table to show, and the secrets to seal.

    What is shown depends only on what was typed. It could otherwise give a stored secret away.
    """
    table, typed = camera_table(host, name, value), _as_typed(name, value)
    secrets = {key: url for key, url in table.urls.items() if url != shown(typed)[key]}
    secrets["password"] = table.password.get_secret_value() if table.password else ""
    return typed, {key: secret for key, secret in secrets.items() if secret}


def _as_typed(name: str, value: Any) -> CameraSettings:
    kinds.check_name(f"cameras.{name}")
    table: CameraSettings = kinds.parse(f"cameras.{name}", value)
    if keys := table.model_fields_set & set(FILE_KEYS):
        raise UsageError(f"Only doorpost.toml may name a file, so leave out {min(keys)}.")
    update: dict[str, Any] = {}
    username, password = (table.username or "").strip(), table.password
    for key, typed in table.urls.items():
        url, own_name, own_password = _split_login(key, typed.strip())
        update[key] = SecretStr(url)
        if key == "substream" and username and own_name not in ("", username):
            raise UsageError(wording.sentence(OTHER_LOGIN))
        username = username or own_name
        if own_password and not password:
            password = update["password"] = SecretStr(own_password)
    return table.model_copy(update=update | {"username": username or None})


def _split_login(key: str, url: str) -> tuple[str, str, str]:
    label = wording.label(key)
    if not re.fullmatch(rf"(?:{'|'.join(PORTS)})://[^\x00-\x1f\x7f]+", url, re.IGNORECASE):
        raise UsageError(f"The {label} must begin with rtsp://, rtsps://, http:// or https://.")
    try:
        return without_login(url)
    except ValueError as error:
        where = "" if key == "url" else f"{label}: "
        raise UsageError(wording.sentence(f"{where}{error}")) from None


def _with_stored_secrets(host: Installation, name: str, table: CameraSettings) -> CameraSettings:
    stored = next((s for s in host.settings.console.stored if s.name == f"cameras.{name}"), None)
    is_ours = stored and stored.name in host.settings.console.in_effect
    before = host.settings.cameras[name] if is_ours else None
    secrets = merging.secrets_of(stored, host.key_ring) if stored and before else {}

    keys = json.loads(stored.content or "{}") if stored else {}
    for key, url in table.urls.items():
        if MASK not in url:
            continue
        again = f"Type the whole {wording.label(key)} again."
        if not (before and secrets and url == keys.get(key)):
            raise UsageError(f"{MASK} stands for a secret. {again}")
        if not _is_checked_as_well(before, table):
            raise UsageError(f"The certificate check has changed. {again}")
        table = table.model_copy(update={key: getattr(before, key)})
    if table.password is not None or not table.username or not before:
        return table
    if secrets is None:
        raise UsageError("The stored password cannot be read on this machine. Type it again.")
    if before.password and not _may_get_password(before, table):
        raise UsageError(
            "Type the password again. Doorpost does not send a stored one to another address, "
            "or with a changed certificate check."
        )
    return table.model_copy(update={"password": before.password})


def _may_get_password(before: CameraSettings, after: CameraSettings) -> bool:
    """Whether each stream stays where it was, or is where the main one was."""
    old, new = ({key: _receiver(url) for key, url in each.urls.items()} for each in (before, after))
    stays = all(receiver in (old["url"], old.get(key)) for key, receiver in new.items())
    return stays and _is_checked_as_well(before, after)


def _receiver(url: str) -> tuple[str, bool, str]:
    address = Address.parse(url)
    return address.kind, address.has_tls, address.device


def _is_checked_as_well(before: CameraSettings, after: CameraSettings) -> bool:
    was_checked, is_checked = (bool(each.tls_verify or each.tls_name) for each in (before, after))
    return not was_checked or (is_checked and before.tls_name == after.tls_name)
