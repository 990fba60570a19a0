"""Failures of the wiring. Each message gives the cause and the cure."""


class UsageError(Exception):
    """Bad arguments or settings: exit status 2."""


class ServiceError(Exception):
    """Something that the command needs cannot be had: exit status 1."""


class DamagedRedisError(ServiceError):
    """The embedded Redis refuses its own files."""
