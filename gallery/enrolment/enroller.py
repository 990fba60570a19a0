"""Turning a photo into a template, or saying why that would be unsafe."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import islice
from pathlib import Path
from typing import Literal

import numpy as np

from common.errors import UsageError
from engine.arrays import Floats
from engine.errors import PhotoError
from engine.loading import Engine
from engine.photos.pool import PhotoPool
from gallery.enrolment.portraits import Portrait, worked_ahead
from gallery.errors import GalleryError
from gallery.head import Head, Model
from gallery.people import MAX_PHOTOS, SITE_NAME, Person, clean_id
from gallery.photos import StoredPhoto
from gallery.search.index import Match, SiteIndex
from gallery.search.replica import Replica
from gallery.site_calibration import SAMPLE_PEOPLE, sample, site_shift
from gallery.store import GalleryStore, Outdated, retry_if_outdated
from gallery.thresholds import NO_SHIFT, SiteShift, ThresholdFor

MISMATCH_RATE = 0.05
"""A photo is refused if this share of strangers would resemble the person's other photos more."""


PhotoSource = Path | bytes | StoredPhoto | Portrait
"""A file, an upload, a face that is cut out already (a collected view), or one of `portraits`."""
Override = Literal["allow_lookalike", "allow_mismatch", "allow_erased"]


@dataclass(frozen=True)
class EnrolOptions:
    """What to store with each photo's person, and which checks to waive."""

    name: str | None = None
    sites: tuple[str, ...] = ()
    """The person's sites. If empty, they keep those that they have."""
    allow_lookalike: bool = False
    allow_mismatch: bool = False
    dry_run: bool = False
    allow_erased: bool = False

    def __post_init__(self) -> None:
        if not all(re.fullmatch(SITE_NAME, site) for site in self.sites):
            raise UsageError("A site's name is up to 64 letters, digits, '.', '_' and '-'.")


@dataclass(frozen=True)
class EnrolOutcome:
    """What became of one photo."""

    photo: str
    person_id: str
    status: Literal["enrolled", "unchanged", "refused"]
    reason: str | None = None
    override: Override | None = None
    """The option that would let a refused photo in."""
    resembles: str | None = None
    """The other person whom a refused photo looks like."""
    added_photo: bool = False
    changed_fields: tuple[str, ...] = ()
    """Which of `name` and `sites` the options changed, for a person who was already there."""


class Likeness(Enum):
    """How a photo compares with a person's stored photos."""

    SAME = auto()
    """A door would take it for them."""
    OTHER = auto()
    """It would be refused as unlike them."""
    UNSURE = auto()
    """The score is in between, or they have no photo, or look-alikes are allowed and it may be a
    twin."""


class IdentityError(PhotoError):
    """The photo is good, but may show the wrong person, or one who was erased."""

    def __init__(self, reason: str, override: Override, resembles: str | None = None) -> None:
        super().__init__(reason)
        self.override, self.resembles = override, resembles


class Enroller:
    """Checks photos and adds them to the gallery, with a template for each of its models."""

    def __init__(
        self,
        store: GalleryStore,
        engine_of: Callable[[Model | None], Engine],
        threshold_for: ThresholdFor,
        options: EnrolOptions,
        erased_among: Callable[[list[str]], set[str]] = lambda _: set(),
        allow_again: Callable[[set[str]], None] = lambda _: None,
        needs_consent: Callable[[str], bool] = lambda _: False,
    ) -> None:
        """Creates the gallery if there is none, except in a dry run.

        `engine_of` loads a model's engine, or for None the engine that a new gallery starts with.
        `erased_among` returns those of some ids that were erased, which only `allow_erased` lets
        in. `allow_again` lifts that block, and is called just before such an id is stored.
        `needs_consent` tells whether a site takes only the faces of those who have consented.
        """
        self._erased_among, self._allow_again = erased_among, allow_again
        self._needs_consent = needs_consent
        self._assumed: dict[str, Person] = {}
        self._store = store
        self._load_engine = engine_of
        self._threshold_for = threshold_for
        self._engines: dict[tuple[str, str], Engine] = {}
        self.options = options
        head = store.head()
        model = head.active if head else Model.of(engine_of(None).pack.manifest)
        self._use_model(model if options.dry_run else store.create(model).active)

    def assume(self, people: Iterable[Person]) -> None:
        """For a dry run: takes their sites and consent as stored, as a roster would have done."""
        self._assumed = {person.person_id: person for person in people}

    def portraits(self, photos: Sequence[tuple[Path, str]], pool: PhotoPool) -> Iterator[Portrait]:
        """For each file and its likely owner, a portrait on which the pool has worked ahead.

        Nothing is decided here, so `enrol` gives the same outcome as for the file.
        """
        head = None if self.options.dry_run else self._store.head()
        engines = [*map(self._engine_of, head.models)] if head else [self._engine]
        owners = [owner for _, owner in photos if owner.isprintable()]
        erased = set() if self.options.allow_erased else self._erased_among(owners)
        tasks = ((path, self._stored_photos(owner, erased)) for path, owner in photos)
        return pool.map(worked_ahead, tasks, *engines)

    def enrol(self, photo: PhotoSource, person_id: str) -> EnrolOutcome:
        portrait = _as_portrait(photo)
        label = portrait.label
        try:
            person_id = clean_id(person_id)
        except GalleryError as error:
            return EnrolOutcome(label, person_id, "refused", str(error))
        try:
            return self._try_to_enrol(portrait, person_id)
        except IdentityError as error:
            return EnrolOutcome(
                label, person_id, "refused", str(error), error.override, error.resembles
            )
        except PhotoError as error:
            return EnrolOutcome(label, person_id, "refused", str(error))

    @retry_if_outdated
    def likeness(self, photo: PhotoSource, person_id: str) -> Likeness:
        """Compares a photo with a person's stored ones. Raises PhotoError if it is unusable."""
        portrait = _as_portrait(photo)
        photo_id = portrait.photo_id
        if not person_id.isprintable():
            return Likeness.UNSURE
        self._sync()
        person, own = self._person_and_templates(person_id)
        if not len(own):
            return Likeness.UNSURE
        if photo_id in person.photo_ids:
            return Likeness.SAME
        score = float((own @ portrait.template(self._engine)).max())
        if self._passes(score, person_id) and not self.options.allow_lookalike:
            return Likeness.SAME
        unlike = score < self._engine.pack.curve.score_at(MISMATCH_RATE)
        return Likeness.OTHER if unlike else Likeness.UNSURE

    def _stored_photos(self, person_id: str, erased: set[str]) -> tuple[str, ...] | None:
        """None if they can get no new photo, so that no face of theirs is looked at in vain."""
        if person_id in erased or not person_id.isprintable():
            return None
        person, _ = self._person_and_templates(person_id)
        person = replace(person, sites=self.options.sites or person.sites)
        is_barred = len(person.photo_ids) >= MAX_PHOTOS or person.lacks_consent(self._needs_consent)
        return None if is_barred else person.photo_ids

    def _engine_of(self, model: Model) -> Engine:
        if model.manifest_key not in self._engines:
            self._engines[model.manifest_key] = self._load_engine(model)
        return self._engines[model.manifest_key]

    def _use_model(self, model: Model) -> None:
        self._model, self._engine = model, self._engine_of(model)
        self._replica = Replica(self._store, model, sites=None)
        # A dry run remembers what it would have stored, so that it refuses what a real run would.
        self._dry_run_people: dict[str, tuple[Person, Floats]] = {}
        self._dry_run_index = SiteIndex([], model.dimensions)

    @retry_if_outdated
    def _try_to_enrol(self, portrait: Portrait, person_id: str) -> EnrolOutcome:
        """Raises PhotoError to refuse the photo."""
        label, photo_id = portrait.label, portrait.photo_id
        head = self._sync()
        before, templates = self._person_and_templates(person_id)
        options = self.options
        erased = set() if before.photo_ids else self._erased_among([person_id])
        if erased and not options.allow_erased:
            raise IdentityError("this id was erased", "allow_erased")
        person = replace(
            before, name=options.name or before.name, sites=options.sites or before.sites
        )
        self._check_consent(before, person, is_new=photo_id not in before.photo_ids)
        added = []
        if photo_id not in before.photo_ids:
            if len(before.photo_ids) >= MAX_PHOTOS:
                raise PhotoError(
                    f"{person_id} has {MAX_PHOTOS} photos, which is the limit; delete one first"
                )
            template = portrait.template(self._engine)
            self._check_identity(template, person_id, templates)
            person = person.with_photos((*person.photo_ids, photo_id))
            templates, added = np.vstack([templates, template]), [portrait]
        if person == before:
            return EnrolOutcome(label, person_id, "unchanged")
        if head is None or options.dry_run:
            self._dry_run_people[person_id] = person, templates
            self._dry_run_index.update({person_id: templates})
        else:
            self._allow_again(erased)
            others = {model: self._templates_for(model, before, added) for model in head.models[1:]}
            faces = [each.face(self._engine) for each in added]
            self._store.put(head, person, {head.active: templates, **others}, faces)
        fields = () if before == Person(person_id) else ("name", "sites")
        changed = tuple(key for key in fields if getattr(person, key) != getattr(before, key))
        return EnrolOutcome(
            label, person_id, "enrolled", added_photo=bool(added), changed_fields=changed
        )

    def _sync(self) -> Head | None:
        """Catches up with the gallery and returns its head. Raises Outdated after a swap."""
        head = self._replica.sync() or self._store.head()
        if head is None:
            if self.options.dry_run:
                return None
            raise GalleryError("The gallery was emptied meanwhile. Enrol again.")
        if head.active != self._model:
            self._use_model(head.active)
            raise Outdated
        # The model is the same, but it may have a new calibration.
        self._engine = self._engine_of(head.active)
        # Free the other engines: a server runs for months, and each holds its networks.
        in_use = {model.manifest_key for model in head.models}
        self._engines = {key: engine for key, engine in self._engines.items() if key in in_use}
        return head

    def _person_and_templates(self, person_id: str) -> tuple[Person, Floats]:
        if person_id in self._dry_run_people:
            return self._dry_run_people[person_id]
        person = self._store.person(person_id) or Person(person_id)
        [templates] = self._store.templates(self._model, person.sites[0], [person_id])
        if assumed := self._assumed.get(person_id):
            return assumed, templates if assumed.photo_ids else templates[:0]
        return person, templates

    def _templates_for(self, model: Model, before: Person, added: list[Portrait]) -> Floats:
        """All the person's templates of the candidate or the previous model.

        If a swap has not reached the person yet, their stored photos are embedded too.
        """
        [known] = self._store.templates(model, before.sites[0], [before.person_id])
        to_embed = added if len(known) else [*map(Portrait, self._store.photos(before)), *added]
        return np.vstack([known, *(photo.template(self._engine_of(model)) for photo in to_embed)])

    def _indexes(self) -> list[SiteIndex]:
        return [*self._replica.indexes.values(), self._dry_run_index]

    def _passes(self, score: float, person_id: str) -> bool:
        """Whether a door at one of the person's sites would give their name for this score."""
        curve, templates = self._engine.pack.curve, sum(map(len, self._indexes()))
        # A shift only raises a threshold, so it need be measured only for the rare score over it.
        return score >= self._threshold_for(curve, templates, NO_SHIFT) and any(
            score >= self._threshold_for(curve, templates, self._shift(site))
            for site in self._person_and_templates(person_id)[0].sites
        )

    def _shift(self, site: str) -> SiteShift:
        imagined = islice(self._dry_run_people.values(), SAMPLE_PEOPLE)
        templates = sample(self._store, self._model, site) | {
            person.person_id: own[0] for person, own in imagined if site in person.sites
        }
        return site_shift(list(templates.values()), self._engine.pack.curve)

    def _check_consent(self, before: Person, after: Person, *, is_new: bool) -> None:
        """Refuses a new photo, or a move of the stored ones, to where consent is missing."""
        is_added_there = is_new or not before.lacks_consent(self._needs_consent)
        if is_added_there and after.lacks_consent(self._needs_consent):
            site = next(filter(self._needs_consent, after.sites))
            raise PhotoError(
                f"the site {site} requires consent, and none is on record for {after.person_id}; "
                "first give the date of their consent, in their record or in a roster"
            )

    def _check_identity(self, template: Floats, person_id: str, own: Floats) -> None:
        """Refuses a face that matches someone else, or that is unlike the person's own photos."""
        matches = [index.match(template) for index in self._indexes()]
        other = Match.best_of(
            (who, score) for m in matches for who, score in m.hits if who != person_id
        )
        if (
            other.person_id
            and not self.options.allow_lookalike
            and self._passes(other.score, other.person_id)
        ):
            raise IdentityError(
                f"it shows someone who is already enrolled as {other.person_id} "
                f"(score {other.score:.2f})",
                "allow_lookalike",
                other.person_id,
            )
        likeness = float((own @ template).max()) if len(own) else 1
        needed = self._engine.pack.curve.score_at(MISMATCH_RATE)
        if likeness < needed and not self.options.allow_mismatch:
            raise IdentityError(
                f"it does not look like the other photos of {person_id} (score {likeness:z.2f})",
                "allow_mismatch",
            )


def _as_portrait(photo: PhotoSource) -> Portrait:
    return photo if isinstance(photo, Portrait) else Portrait(photo)
