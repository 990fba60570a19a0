"""Connections to Redis, with timeouts and without retries."""

import re

from redis import Redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from doorpost.errors import UsageError

WORKER_TIMEOUT_S = 2
COMMAND_TIMEOUT_S = 10


def connect(url: str, timeout_s: float) -> Redis:
    """A write that timed out may have been applied, so only its caller can repeat it safely."""
    try:
        return Redis.from_url(
            url,
            protocol=2,
            retry=Retry(NoBackoff(), 0),
            socket_timeout=timeout_s,
            socket_connect_timeout=timeout_s,
        )
    except ValueError:
        raise UsageError(
            "redis_url must look like redis://[[user]:password@]host[:port][/db], or begin with "
            "rediss:// or unix://. Percent-encode any of #/?@ in the password."
        ) from None


def without_password(url: str) -> str:
    return re.sub(r"(?<=://).*@|\?.*", "", url)
