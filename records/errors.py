"""The errors of this package. Each message says what went wrong, and what to do."""

from typing import Literal

from common.errors import DamagedStoreError, DoorpostError


class RecordsError(DoorpostError):
    """A request about reports, rosters, accounts or the database cannot be met."""


class ChoiceError(RecordsError, ValueError):
    """A roster is in doubt, and can be imported once the user has set `option`."""

    def __init__(
        self, message: str, option: Literal["column", "date_order", "allow_deleting_faces"]
    ) -> None:
        super().__init__(message)
        self.option = option


class DamagedDatabaseError(RecordsError, DamagedStoreError):
    """The database must be restored. `fault` completes the sentence "The database ..."."""

    def __init__(self, fault: str) -> None:
        super().__init__(
            f"The database {fault}. Stop the workers and run `doorpost restore BACKUP --yes "
            "--only database`. Without a backup, run `doorpost reset database --yes`."
        )
