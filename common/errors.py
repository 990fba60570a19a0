"""The failures that a user can cure. Any other exception is a bug."""

from collections.abc import Mapping
from typing import Any


class DoorpostError(Exception):
    """Its message gives the cause and the cure, so commands and routes show it as it is."""


class UsageError(DoorpostError):
    """An argument or a setting is wrong. A command exits with status 2, where others give 1."""


class ServiceError(DoorpostError):
    """The request is valid, but the installation cannot do it now."""


class NotFoundError(DoorpostError):
    """The request names something that does not exist. The API answers 404."""


class ForbiddenError(DoorpostError):
    """The settings forbid the request, whoever makes it. The API answers 403."""


class DamagedStoreError(DoorpostError):
    """Redis or the database is damaged or has vanished. The API answers 503."""


def cause_of(error: Exception) -> str:
    """The error in one line, to go into a sentence. It leaves out a database's SQL statement."""
    return str(getattr(error, "orig", error)).partition("\n")[0].rstrip(".") or repr(error)


def message_of(fault: Mapping[str, Any]) -> str:
    """The text of one of Pydantic's faults, without what it puts before our own messages."""
    return str(fault["msg"]).removeprefix("Value error, ")
