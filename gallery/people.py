"""The record of one person, and the rules for ids."""

import json
import time
import unicodedata
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from functools import cache
from typing import Any, Self, TypeVar

from pydantic import TypeAdapter, ValidationError

from gallery.access import Permit
from gallery.errors import RESTORE_CURE, DamagedGalleryError, GalleryError

DEFAULT_SITE = "default"
SITE_NAME = r"^[\w][\w.-]{0,63}$"
MAX_ID_LENGTH = 128
MAX_PHOTOS = 50
Record = TypeVar("Record")
_adapter_for: Callable[[type], Any] = cache(TypeAdapter)


@dataclass(frozen=True)
class Person:
    """Someone in the gallery. Their photos and templates are stored under other keys."""

    person_id: str
    name: str | None = None
    sites: tuple[str, ...] = (DEFAULT_SITE,)
    photo_ids: tuple[str, ...] = ()
    """In the order of the person's templates. Empty once the person is retired."""
    permit: Permit = field(default_factory=Permit)
    face_changes_s: tuple[float, ...] = ()
    """The times at which they got a first photo, lost the last, got one again, and so on."""
    retired_s: float | None = None

    def with_photos(self, photo_ids: tuple[str, ...]) -> Self:
        """A copy with these photos, which records the time if they gain or lose their face."""
        gains_or_loses_face = bool(photo_ids) != bool(self.photo_ids)
        changes_s = (
            (*self.face_changes_s, time.time()) if gains_or_loses_face else self.face_changes_s
        )
        retired_s = None if photo_ids else self.retired_s
        return replace(self, photo_ids=photo_ids, face_changes_s=changes_s, retired_s=retired_s)

    def had_a_face(self, start_s: float, end_s: float) -> bool:
        """Whether they had a photo, and so could be recognised, for the whole of that time."""
        before = bisect_right(self.face_changes_s, start_s)
        return before % 2 == 1 and before == bisect_right(self.face_changes_s, end_s)

    def lacks_consent(self, is_required_at: Callable[[str], bool]) -> bool:
        """Whether one of their sites requires consent, and they have none on record."""
        return self.permit.consent_date is None and any(map(is_required_at, self.sites))

    def keeps_learnt_template(self, before: "Person") -> bool:
        """False if a change takes away a photo that it may rest on, their consent or validity."""
        had_consent = before.permit.consent_date is not None
        is_admitted = self.permit.admits(datetime.now(UTC).date(), needs_consent=had_consent)
        return is_admitted and set(before.photo_ids) <= set(self.photo_ids)

    def dump(self) -> str:
        return json.dumps(asdict(self))


def parse_record(kind: type[Record], text: Any) -> Record:
    """Parses stored JSON, or raises DamagedGalleryError."""
    adapter: TypeAdapter[Record] = _adapter_for(kind)
    try:
        return adapter.validate_json(text)
    except ValidationError:
        raise DamagedGalleryError(f"The gallery holds a damaged record. {RESTORE_CURE}") from None


def with_newer_fields(stored: Any, record: str, *nested: str) -> str:
    """The record's JSON, plus any fields that a later version has added to the stored one.

    `nested` names the objects within the record that are merged in the same way.
    """
    old, new = json.loads(stored or "{}"), json.loads(record)
    return json.dumps(old | new | {key: old.get(key, {}) | new[key] for key in nested})


def clean_id(text: str) -> str:
    """One spelling for an id, since macOS and Linux store accents in file names differently."""
    person_id = unicodedata.normalize("NFC", text).strip()
    if not 0 < len(person_id) <= MAX_ID_LENGTH or not person_id.isprintable():
        raise GalleryError(f"A person's id must be 1 to {MAX_ID_LENGTH} printable characters.")
    return person_id
