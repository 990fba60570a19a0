"""Keeps a camera's secrets out of what is shown of it."""

import re
from typing import Any
from urllib.parse import quote, unquote

from stream.address import PASSWORD_KEYS, Address
from stream.cameras import CameraSettings

MASK = "***"
SECRET_KEYS = rf"{PASSWORD_KEYS}|\bp|token|auth|key|secret|sig|signature"
NAMED_SECRET = re.compile(rf"((?:{SECRET_KEYS})=).+?(?=&|_channel=|$)", re.IGNORECASE)
TOKEN = re.compile(r"[A-Za-z0-9]{16,}|[0-9a-fA-F-]{32,}")
"""Some makes give each stream a random path, in place of a login."""


def shown(camera: CameraSettings) -> dict[str, Any]:
    """The table's keys, without its password and with the secrets in its URLs masked."""
    keys = camera.model_dump(mode="json", exclude_unset=True, exclude_none=True)
    checks = {"tls_verify": camera.tls_verify, "tls_name": camera.tls_name}
    checks["ca_file"] = str(camera.ca_file) if camera.ca_file else None
    keys |= {key: value for key, value in checks.items() if value is not None}

    urls, usernames, passwords = zip(*map(without_login, camera.urls.values()), strict=True)
    secrets = {*passwords, camera.password.get_secret_value() if camera.password else ""}
    keys.pop("password", None)
    keys |= {key: _masked(url, secrets) for key, url in zip(camera.urls, urls, strict=True)}
    if username := next(filter(None, (camera.username, *usernames)), None):
        keys["username"] = username
    return keys


def has_password(camera: CameraSettings) -> bool:
    in_urls = any(without_login(url)[2] for url in camera.urls.values())
    return bool(camera.password or camera.password_file or in_urls)


def without_login(url: str) -> tuple[str, str, str]:
    """The URL without its login, the username and the password. Raises ValueError."""
    address = Address.parse(url)
    if address.is_local:
        return url, "", ""
    username, _, password = map(unquote, (address.login or "").partition(":"))
    return address.target.replace(f"//{address.login}@", "//", 1), username, password


def _masked(url: str, passwords: set[str]) -> str:
    origin, path = re.findall(r"^(\w+://[^/?#]*)?(.*)", url, re.S)[0]
    if not origin:
        return url
    spellings = passwords | {quote(password, safe="") for password in passwords}
    for spelling in sorted(filter(None, spellings), key=len, reverse=True):
        path = re.sub(rf"(?<![^\W_]){re.escape(spelling)}(?![^\W_])", MASK, path)
    return str(origin + TOKEN.sub(MASK, NAMED_SECRET.sub(rf"\1{MASK}", path)))
