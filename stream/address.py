"""Where a camera is. The password leaves this file only on its way to FFmpeg."""

import re
from dataclasses import dataclass, field
from typing import Literal, Self
from urllib.parse import quote, unquote, urlsplit

SCHEMES = ("rtsp", "rtsps", "http", "https")


@dataclass(frozen=True)
class Address:
    kind: Literal["rtsp", "http", "webcam", "file"]
    label: str
    """Safe to show. It has no path or query, since some makes put the password there."""
    target: str = field(repr=False)
    """What FFmpeg opens."""
    login: str | None = field(default=None, repr=False)

    @classmethod
    def parse(cls, url: str, username: str | None = None, password: str | None = None) -> Self:
        """Raises ValueError, whose message does not repeat the URL."""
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
        if scheme not in SCHEMES:
            raise ValueError(f"the URL must begin with one of {', '.join(SCHEMES)}, and ://")

        # People paste passwords with a raw #, / or @, so only the last @ ends the login.
        login, _, location = rest.rpartition("@")
        try:
            parts = urlsplit(f"//{location}")
            valid = parts.hostname and parts.port != 0
        except ValueError:
            valid = False
        if not valid:
            raise ValueError("the URL has no valid host and port; write an @ in its path as %40")

        own_name, _, own_password = map(unquote, login.partition(":"))
        name, secret = username or own_name, own_password if password is None else password
        if secret and not name:
            raise ValueError("a password needs a username")
        login = f"{quote(name, safe='')}:{quote(secret, safe='')}" if name else ""
        target = f"{scheme}://{login}@{location}" if login else f"{scheme}://{location}"
        kind: Literal["rtsp", "http"] = "rtsp" if scheme.startswith("rtsp") else "http"
        return cls(kind, f"{scheme}://{parts.netloc.lower()}", target, login or None)
