"""The one record that gives the gallery's version and its models. Every change replaces it."""

import json
import secrets
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

from pydantic import BaseModel

from engine.packs.manifest import Manifest
from gallery.errors import GalleryError, NewerGalleryError
from gallery.people import parse_record

FORMAT = 1
ROLES = ("active", "candidate", "previous")


@dataclass(frozen=True)
class Model:
    """A pack, as the gallery refers to it.

    Two models are equal if they share templates, which they do whatever their `edition`. To tell
    whether they also share a manifest, and so thresholds, compare `manifest_key`.
    """

    pack: str
    model_id: str
    dimensions: int
    edition: str = field(default="", compare=False)
    """A hash of the manifest. A new calibration changes it, and leaves the templates valid."""

    @property
    def manifest_key(self) -> tuple[str, str]:
        return self.model_id, self.edition

    @classmethod
    def of(cls, manifest: Manifest) -> Self:
        return cls(manifest.name, manifest.model_id, manifest.embedder.dimensions, manifest.edition)


@dataclass(frozen=True)
class Head:
    """The gallery's current version, and the role of each of its models."""

    active: Model
    candidate: Model | None = None
    """The model that a swap is moving to. Some people may have no template of it yet."""
    previous: Model | None = None
    """The model before the last swap. Its templates are kept complete, for a rollback and for
    workers that have yet to switch."""
    serial: int = 0
    """Counts the changes, and numbers the entries of the change log."""
    token: str = field(default_factory=lambda: secrets.token_hex(8))
    """Random for each version. After a restore or failover, a serial may be used a second time."""

    @property
    def models(self) -> list[Model]:
        """The models that an enrolment makes templates for, the active one first."""
        return [model for model in (self.active, self.candidate, self.previous) if model]

    def next(self) -> Self:
        return replace(self, serial=self.serial + 1, token=secrets.token_hex(8))

    def dump(self) -> str:
        return json.dumps({"format": FORMAT, **asdict(self)})

    @classmethod
    def parse(cls, record: Any) -> "Head | None":
        """Reads a stored head. Raises GalleryError if it is damaged or has another format."""
        if record is None:
            return None
        if Version.of(record).data_format < FORMAT:
            raise GalleryError("The gallery is being upgraded. Try again in a moment.")
        return parse_record(cls, record)


class Version(BaseModel):
    """The part of the head that every Doorpost can read."""

    format: int
    upgrading_from: int | None = None

    @classmethod
    def of(cls, record: Any) -> "Version":
        version = parse_record(cls, record)
        if version.format > FORMAT:
            raise NewerGalleryError(
                f"The gallery has format {version.format}, which a newer Doorpost wrote, and this "
                f"one reads {FORMAT}. Upgrade Doorpost on this host."
            )
        return version

    @property
    def data_format(self) -> int:
        """The format of the records, which during an upgrade is still the old one."""
        return self.upgrading_from or self.format
