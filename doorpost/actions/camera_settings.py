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
from stream.cameras import CameraSettings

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
    url = table.url.get_secret_value()
    secrets = {
        "password": table.password.get_secret_value() if table.password else "",
        "url": url if url != shown(typed)["url"] else "",
    }
    return typed, {key: secret for key, secret in secrets.items() if secret}


def _as_typed(name: str, value: Any) -> CameraSettings:
    kinds.check_name(f"cameras.{name}")
    table: CameraSettings = kinds.parse(f"cameras.{name}", value)
    if keys := table.model_fields_set & set(FILE_KEYS):
        raise UsageError(f"Only doorpost.toml may name a file, so leave out {min(keys)}.")
    url = table.url.get_secret_value().strip()
    if not re.fullmatch(rf"(?:{'|'.join(PORTS)})://[^\x00-\x1f\x7f]+", url, re.IGNORECASE):
        raise UsageError("The address must begin with rtsp://, rtsps://, http:// or https://.")
    try:
        url, username, password = without_login(url)
    except ValueError as error:
        raise UsageError(wording.sentence(str(error))) from None
    update: dict[str, Any] = {"url": SecretStr(url)}
    update["username"] = (table.username or "").strip() or username or None
    if password and not table.password:
        update["password"] = SecretStr(password)
    return table.model_copy(update=update)


def _with_stored_secrets(host: Installation, name: str, table: CameraSettings) -> CameraSettings:
    stored = next((s for s in host.settings.console.stored if s.name == f"cameras.{name}"), None)
    is_ours = stored and stored.name in host.settings.console.in_effect
    before = host.settings.cameras[name] if is_ours else None
    secrets = merging.secrets_of(stored, host.key_ring) if stored and before else {}

    url = table.url.get_secret_value()
    if MASK in url:
        keys = json.loads(stored.content or "{}") if stored else {}
        if not (before and secrets and url == keys.get("url")):
            raise UsageError(f"{MASK} stands for a secret. Type the whole address again.")
        if not _is_as_safe(before, table):
            raise UsageError("The certificate check has changed. Type the whole address again.")
        table = table.model_copy(update={"url": before.url})
    if table.password is not None or not table.username or not before:
        return table
    if secrets is None:
        raise UsageError("The stored password cannot be read on this machine. Type it again.")
    if before.password and not _is_as_safe(before, table):
        raise UsageError(
            "Type the password again. Doorpost does not send a stored one to another address, "
            "or with a changed certificate check."
        )
    return table.model_copy(update={"password": before.password})


def _is_as_safe(before: CameraSettings, after: CameraSettings) -> bool:
    """Whether a secret that was meant for one may be sent to the other."""
    old, new = (Address.parse(each.url.get_secret_value()) for each in (before, after))
    same_device = (old.kind, old.has_tls, old.device) == (new.kind, new.has_tls, new.device)
    was_checked, is_checked = (bool(each.tls_verify or each.tls_name) for each in (before, after))
    same_check = not was_checked or (is_checked and before.tls_name == after.tls_name)
    return same_device and same_check
