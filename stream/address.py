"""Parses a camera's URL, and keeps its password out of everything but what FFmpeg opens."""

import hashlib
import os
import re
import socket
from dataclasses import dataclass, field
from typing import Literal, Self
from urllib.parse import quote, unquote, urlsplit

PORTS = {"rtsp": 554, "rtsps": 322, "http": 80, "https": 443}
PASSWORD_KEYS = "pw|pwd|psw|pass|passwd|password|passcode|loginpas|pin"
"""Under these, some makes take the password in the URL's path."""
MAX_LOGIN_BYTES = {"rtsp": 127, "http": 1023}
"""The longest encoded `user:password`. FFmpeg cuts off the rest, and so sends a wrong password."""


@dataclass(frozen=True)
class Address:
    """Where a camera, webcam or video file is, and its login."""

    kind: Literal["rtsp", "http", "webcam", "file"]
    label: str
    """The address as it may be shown: no path or query, where some makes put the password."""
    target: str = field(repr=False)
    """What FFmpeg opens."""
    login: str | None = field(default=None, repr=False)

    @property
    def is_local(self) -> bool:
        return self.kind in ("file", "webcam")

    @property
    def has_tls(self) -> bool:
        return self.label.startswith(("rtsps://", "https://"))

    @property
    def host(self) -> str | None:
        return urlsplit(self.label).hostname

    @property
    def device(self) -> str:
        """The host and port, spelled the same for all the cameras behind one recorder."""
        parts = urlsplit(self.label)
        return f"{parts.hostname}:{parts.port or PORTS[parts.scheme]}"

    @property
    def credentials(self) -> str | None:
        """What the device could refuse: the login, or a password in the path."""
        in_path = re.search(rf"(?:{PASSWORD_KEYS})=([^&]*)", self.target, re.IGNORECASE)
        return self.login or (in_path[1] if in_path and not self.is_local else None)

    @property
    def digest(self) -> str:
        """Tells addresses apart whatever their login. It is too short to reveal a password."""
        host = socket.gethostname() if self.is_local else ""
        place = self.target.replace(f"{self.login}@", "")
        return hashlib.sha256(os.fsencode(f"{host} {place}")).hexdigest()[:4]

    @classmethod
    def parse(cls, url: str, username: str | None = None, password: str | None = None) -> Self:
        """Reads a URL, a webcam or a path. Raises ValueError, which does not repeat the URL."""
        url = url.strip()
        if webcam := re.fullmatch(r"(?:webcam:|/dev/video)(\d+)", url):
            return cls("webcam", url, webcam[1])
        scheme, separator, rest = url.partition("://")
        scheme = scheme.lower()
        if not separator and ("@" in url and ":" in url):
            raise ValueError("the URL must begin with rtsp:// or http://")
        if not separator or scheme == "file":
            path = rest if separator else url
            return cls("file", path, f"file:{path}")
        if scheme not in PORTS:
            raise ValueError(f"the URL must begin with one of {', '.join(PORTS)}, and ://")

        # People paste passwords with a raw #, / or @, so only the last @ ends the login.
        login, _, location = rest.rpartition("@")
        if re.match(r"[^:@]*[/?]", login):
            login, location = "", rest  # that @ is in the path
        elif re.search(r"^[^:]*:\d+[/?]|[/?].*=", login):
            raise ValueError(
                "it is unclear whether an @ in the URL ends the login or belongs to the path; "
                "use the keys username and password, and write an @ in the path as %40"
            )
        try:
            parts = urlsplit(f"//{location}")
            valid = parts.hostname and parts.port != 0
        except ValueError:
            valid = False
        if not valid:
            raise ValueError("the URL has no valid host and port")

        own_name, _, own_password = map(unquote, login.partition(":"))
        name, secret = username or own_name, own_password if password is None else password
        kind: Literal["rtsp", "http"] = "rtsp" if scheme.startswith("rtsp") else "http"
        login = _encoded_login(name, secret, MAX_LOGIN_BYTES[kind])
        target = f"{scheme}://{login}@{location}" if login else f"{scheme}://{location}"
        return cls(kind, f"{scheme}://{parts.netloc.lower()}", target, login or None)


def _encoded_login(name: str, secret: str, max_bytes: int) -> str:
    """Refuses a login that would arrive changed, since a few wrong ones lock a recorder."""
    if secret and not name:
        raise ValueError("a password needs a username")
    if ":" in name:
        raise ValueError("a username cannot hold a colon; put the password in the key password")
    login = f"{quote(name, safe='')}:{quote(secret, safe='')}" if name else ""
    if len(login) > max_bytes:
        raise ValueError(
            f"the login is too long: username:password may have {max_bytes} characters, where "
            "each byte other than A-Z, a-z, 0-9 and -._~ counts as three; choose a shorter password"
        )
    return login
