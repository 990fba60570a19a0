"""Failures that an operator can cure. Each message gives the cause and the cure."""

from common.errors import DoorpostError


class EngineError(DoorpostError):
    """A model, a pack, a device or a data set cannot be used."""


class PhotoError(EngineError):
    """One photo cannot be used. The rest of its batch goes on."""
