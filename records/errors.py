"""Faults of the database itself."""

from records.settings import RecordsError


class DamagedDatabaseError(RecordsError):
    def __init__(self, fault: str) -> None:
        super().__init__(
            f"The database {fault}. Stop the workers and run `doorpost restore BACKUP --yes "
            "--only database`. Without a backup, run `doorpost reset database --yes`."
        )
