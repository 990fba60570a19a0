"""Failures of the record. Each message gives the cause and the cure."""

from typing import Literal

from common.errors import DamagedStoreError, DoorpostError


class RecordsError(DoorpostError):
    """The record cannot do what was asked."""


class ChoiceError(RecordsError, ValueError):
    """A file can be read once the user has chosen this option."""

    def __init__(self, message: str, option: Literal["column", "date_order"]) -> None:
        super().__init__(message)
        self.option = option


class DamagedDatabaseError(RecordsError, DamagedStoreError):
    def __init__(self, fault: str) -> None:
        super().__init__(
            f"The database {fault}. Stop the workers and run `doorpost restore BACKUP --yes "
            "--only database`. Without a backup, run `doorpost reset database --yes`."
        )
