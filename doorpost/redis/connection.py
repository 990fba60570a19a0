"""Connections to Redis, with timeouts and without retries."""

import re
from typing import Any
from urllib.parse import urlsplit

from redis import Redis, Sentinel
from redis.backoff import NoBackoff
from redis.connection import parse_url
from redis.retry import Retry

from common.errors import UsageError

WORKER_TIMEOUT_S = 2
COMMAND_TIMEOUT_S = 10
SENTINEL_PORT = 26379
SENTINEL_URL = re.compile(
    r"(?P<scheme>rediss?)\+sentinel://(?P<login>.*@)?(?P<hosts>[^/]+)/(?P<name>[^/?]+)(?P<rest>.*)"
)


def connect(url: str, timeout_s: float, password: str | None = None) -> Redis:
    """The client never retries: a write that timed out may have been applied."""
    options: dict[str, Any] = {
        "protocol": 2,
        "retry": Retry(NoBackoff(), 0),
        "socket_timeout": timeout_s,
        "socket_connect_timeout": timeout_s,
        "password": password,
    }
    try:
        if parts := SENTINEL_URL.fullmatch(url):
            client = _through_sentinels(parts, options)
        else:
            client = Redis.from_url(url, **options)
        pool = client.connection_pool
        pool.connection_class(**pool.connection_kwargs)  # a mistyped option fails here
    except (ValueError, TypeError):
        raise UsageError(
            "redis_url must look like redis://[[user]:password@]host[:port][/db][?options], or "
            "begin with rediss://, unix:// or redis+sentinel://. Check the options' spelling, and "
            "percent-encode any of #/?@ in the password."
        ) from None
    return client


def without_password(url: str) -> str:
    return re.sub(r"(?<=://).*@|\?.*", "", url)


def _through_sentinels(parts: re.Match[str], options: dict[str, Any]) -> Redis:
    plain_url = f"{parts['scheme']}://{parts['login'] or ''}primary{parts['rest']}"
    options |= parse_url(plain_url)  # type: ignore[no-untyped-call]
    del options["host"]
    if options.pop("connection_class", None):
        options["ssl"] = True
    # Sentinels have accounts of their own, and no databases.
    own = {key: options.pop(f"sentinel_{key}", None) for key in ("username", "password")}
    addresses = [urlsplit(f"//{host}") for host in parts["hosts"].split(",")]
    sentinels = Sentinel(
        [(address.hostname or "", address.port or SENTINEL_PORT) for address in addresses],
        sentinel_kwargs=options | own | {"db": 0},
        **options,
    )
    primary: Redis = sentinels.master_for(parts["name"])
    return primary
