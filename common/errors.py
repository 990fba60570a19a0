"""Failures of the wiring. Each message gives the cause and the cure."""


class UsageError(Exception):
    """Bad arguments or settings: exit status 2."""


class ServiceError(Exception):
    """Something that the command needs cannot be had: exit status 1."""


class RedisStartError(ServiceError):
    """The embedded Redis does not start."""


class DamagedRedisError(RedisStartError):
    """The embedded Redis refuses its own files."""


def cause_of(error: Exception) -> str:
    """One line, to go into a sentence. Of a database's error, without the statement."""
    return str(getattr(error, "orig", error)).partition("\n")[0].rstrip(".") or repr(error)
