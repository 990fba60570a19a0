"""Failures of the gallery. Each message gives the cause and the cure."""

from common.errors import DamagedStoreError, DoorpostError, NotFoundError

RESTORE_CURE = (
    "To repair all of it, stop the workers and run `doorpost restore BACKUP --yes --only redis`. "
    "Without a backup, run `doorpost reset redis --yes` and enrol everyone again."
)
SWAP_ENDED = "Another command has ended this swap."


class GalleryError(DoorpostError):
    """The gallery cannot do what was asked."""


class DamagedGalleryError(GalleryError, DamagedStoreError):
    """Redis holds a record that cannot be read."""


class NewerGalleryError(GalleryError):
    """A later version of Doorpost wrote the gallery."""


class NoSuchPersonError(GalleryError, NotFoundError):
    """Nobody in the gallery has the id."""

    @classmethod
    def of(cls, person_id: str) -> "NoSuchPersonError":
        return cls(f"Nobody has the id {person_id!r}. Check it in the list of people.")
