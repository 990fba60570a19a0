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
    """The table's keys, without its password and with the secrets in its URL masked."""
    keys = camera.model_dump(mode="json", exclude_unset=True, exclude_none=True)
    checks = {"tls_verify": camera.tls_verify, "tls_name": camera.tls_name}
    checks["ca_file"] = str(camera.ca_file) if camera.ca_file else None
    keys |= {key: value for key, value in checks.items() if value is not None}

    url, username, password = without_login(camera.url.get_secret_value())
    password = camera.password.get_secret_value() if camera.password is not None else password
    keys.pop("password", None)
    keys["url"] = _masked(url, password)
    if username := camera.username or username:
        keys["username"] = username
    return keys


def has_password(camera: CameraSettings) -> bool:
    in_url = without_login(camera.url.get_secret_value())[2]
    return bool(camera.password or camera.password_file or in_url)


def without_login(url: str) -> tuple[str, str, str]:
    """The URL without its login, the username and the password. Raises ValueError."""
    address = Address.parse(url)
    if address.is_local:
        return url, "", ""
    username, _, password = map(unquote, (address.login or "").partition(":"))
    return address.target.replace(f"//{address.login}@", "//", 1), username, password


def _masked(url: str, password: str) -> str:
    origin, path = re.findall(r"^(\w+://[^/?#]*)?(.*)", url, re.S)[0]
    if not origin:
        return url
    for spelling in {password, quote(password, safe="")} if password else ():
        path = re.sub(rf"(?<![^\W_]){re.escape(spelling)}(?![^\W_])", MASK, path)
    return str(origin + TOKEN.sub(MASK, NAMED_SECRET.sub(rf"\1{MASK}", path)))
