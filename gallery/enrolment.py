"""Turning a photo into a template, or saying why that would be unsafe."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

import cv2
import numpy as np

from engine.arrays import Floats
from engine.errors import PhotoError
from engine.networks import Engine
from engine.photos import photo_bytes, read_photo, views_in
from engine.quality import Flaw, Limits
from engine.views import View, steadied
from gallery.index import Match, SiteIndex
from gallery.people import MAX_PHOTOS, GalleryError, Person, clean_id
from gallery.replica import Replica
from gallery.store import GalleryStore, Head, Model, Outdated, StoredPhoto

LIMITS = Limits(min_width_px=32, max_turn_deg=40, min_sharpness=0.25)
ADVICE = {
    Flaw.TOO_SMALL: f"the face is too small (under {LIMITS.min_width_px} pixels wide)",
    Flaw.TURNED_AWAY: "the face is turned away from the camera",
    Flaw.BLURRED: "the face is too blurred",
    Flaw.DARK: "the face is too dark",
}
LIKE_SIZE = 0.7
"""A second face of this share of the first one's width could be the subject as well."""

# The default scene's figures: a photo is refused if a door would give it another's name.
LOOKALIKE_RATE = 1e-3
LOOKALIKE_MIN_GALLERY = 200
MISMATCH_RATE = 0.05
"""A photo is refused if this share of strangers would resemble the person's other photos more."""


@dataclass(frozen=True)
class Options:
    name: str | None = None
    sites: tuple[str, ...] = ()
    """None given keeps a person's sites."""
    allow_lookalike: bool = False
    allow_mismatch: bool = False
    dry_run: bool = False


@dataclass(frozen=True)
class Outcome:
    photo: str
    person_id: str
    status: Literal["enrolled", "unchanged", "refused"]
    reason: str | None = None


class Enroller:
    def __init__(self, store: GalleryStore, engine: Engine, options: Options) -> None:
        self._store = store
        self._engine = engine
        self._curve = engine.pack.curve
        self._options = options
        self._model = Model.of(engine.pack.manifest)
        self._replica = Replica(store, self._model, sites=None)
        # A dry run keeps what it would have stored, so that it refuses what a real run would.
        self._rehearsed: dict[str, tuple[Person, Floats]] = {}
        self._rehearsed_index = SiteIndex([], self._model.dimensions)
        if not options.dry_run:
            store.create(self._model)

    def enrol(self, path: Path, person_id: str) -> Outcome:
        try:
            person_id = clean_id(person_id)
        except GalleryError as error:
            return Outcome(str(path), person_id, "refused", str(error))
        try:
            photo = _Candidate(path, self._engine)
            while True:
                try:
                    changed = self._attempt(photo, person_id)
                except Outdated:
                    continue
                return Outcome(str(path), person_id, "enrolled" if changed else "unchanged")
        except PhotoError as error:
            return Outcome(str(path), person_id, "refused", str(error))

    def _attempt(self, photo: "_Candidate", person_id: str) -> bool:
        head = self._replica.sync()
        if head is None and not self._options.dry_run:
            raise GalleryError("The gallery was emptied or changed its model. Enrol again.")
        before, templates = self._current(person_id)
        person = replace(
            before,
            name=self._options.name or before.name,
            sites=self._options.sites or before.sites,
        )
        added = []
        if photo.photo_id not in before.photo_ids:
            if len(before.photo_ids) >= MAX_PHOTOS:
                raise PhotoError(f"{person_id} has {MAX_PHOTOS} photos, which is the limit")
            self._check_identity(photo.template, person_id, templates)
            person = replace(person, photo_ids=(*person.photo_ids, photo.photo_id))
            templates = np.vstack([templates, photo.template])
            added.append(photo.stored())
        if person != before:
            self._write(head, person, templates, added)
        return person != before

    def _current(self, person_id: str) -> tuple[Person, Floats]:
        if person_id in self._rehearsed:
            return self._rehearsed[person_id]
        person = self._store.person(person_id) or Person(person_id)
        return person, self._store.templates(self._model, person.sites[0], [person_id])[0]

    def _write(
        self, head: Head | None, person: Person, templates: Floats, added: list[StoredPhoto]
    ) -> None:
        if head is None or self._options.dry_run:
            self._rehearsed[person.person_id] = person, templates
            self._rehearsed_index.update({person.person_id: templates})
        else:
            self._store.put(head, person, templates, added)

    def _check_identity(self, template: Floats, person_id: str, own: Floats) -> None:
        indexes = [*self._replica.indexes.values(), self._rehearsed_index]
        matches = [index.match(template) for index in indexes]
        other = Match.best_of(hit for m in matches for hit in m.hits if hit[0] != person_id)
        searched = max(sum(map(len, indexes)), LOOKALIKE_MIN_GALLERY)
        too_alike = other.score >= self._curve.score_at(LOOKALIKE_RATE / searched)
        if too_alike and not self._options.allow_lookalike:
            raise PhotoError(
                f"it shows someone who is already enrolled as {other.person_id} "
                f"(score {other.score:.2f}); for a twin, use --allow-lookalike"
            )
        likeness = float((own @ template).max()) if len(own) else 1
        if likeness < self._curve.score_at(MISMATCH_RATE) and not self._options.allow_mismatch:
            raise PhotoError(
                f"it does not look like the other photos of {person_id} "
                f"(score {likeness:.2f}); if it is them, use --allow-mismatch"
            )


class _Candidate:
    """A photo file. It is decoded and embedded only if it proves to be new, and only once."""

    def __init__(self, path: Path, engine: Engine) -> None:
        self._path = path
        self._engine = engine
        self.photo_id = hashlib.sha256(photo_bytes(path)).hexdigest()[:16]

    @cached_property
    def view(self) -> View:
        views = views_in(self._engine.detector, read_photo(self._path))
        if not views:
            raise PhotoError("no face was found")
        widths_px = [view.quality.width_px for view in views]
        if len(views) > 1 and widths_px[1] >= LIKE_SIZE * widths_px[0]:
            raise PhotoError("it shows two faces of like size; crop it to one")
        if flaw := LIMITS.flaw(views[0].quality):
            raise PhotoError(ADVICE[flaw])
        return steadied(self._engine.detector, views[0])

    @cached_property
    def template(self) -> Floats:
        return self._engine.embedder.template(self.view.aligned_bgr)

    def stored(self) -> StoredPhoto:
        _, jpeg = cv2.imencode(".jpg", self.view.cutout_bgr, [cv2.IMWRITE_JPEG_QUALITY, 95])
        return StoredPhoto(self.photo_id, jpeg.tobytes(), self.view.landmarks_xy)
