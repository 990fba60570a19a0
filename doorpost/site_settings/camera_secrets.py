"""Parts a camera's table into what may be shown, and its secrets."""

import re
from typing import Any
from urllib.parse import quote, unquote

from stream.address import Address
from stream.cameras import CameraSettings

MASK = "***"
NAMED_SECRET = re.compile(
    r"((?:pwd|pw|pass|passwd|password|loginpas|token|auth|key|secret|sig|signature)=)[^&]+", re.I
)
TOKEN = re.compile(r"[A-Za-z0-9]{16,}|[0-9a-fA-F-]{32,}")
"""Some makes give each stream a random path, in place of a login."""


def parted(camera: CameraSettings) -> tuple[dict[str, Any], dict[str, str]]:
    """The keys that may be shown, and the true values of those that are masked or left out."""
    shown = camera.model_dump(mode="json", exclude_unset=True, exclude_none=True)
    checks = {"tls_verify": camera.tls_verify, "tls_name": camera.tls_name}
    checks["ca_file"] = str(camera.ca_file) if camera.ca_file else None
    shown |= {key: value for key, value in checks.items() if value is not None}

    url, username, password = without_login(camera.url.get_secret_value())
    password = camera.password.get_secret_value() if camera.password is not None else password
    shown.pop("password", None)
    shown["url"] = _masked(url, password)
    if username := camera.username or username:
        shown["username"] = username
    secrets = {"password": password, "url": url if url != shown["url"] else ""}
    return shown, {key: value for key, value in secrets.items() if value}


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
