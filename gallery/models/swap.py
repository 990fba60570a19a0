"""Moving the gallery to another model while workers use it, and moving it back.

All progress is in Redis, so a swap that was cut short goes on where it stopped.
"""

import itertools
import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from engine.arrays import Floats
from engine.errors import PhotoError
from engine.loading import Engine
from engine.packs.store import Pack
from engine.photos.pool import PhotoPool, photo_pool
from gallery.collected_views import CollectedViews
from gallery.errors import SWAP_ENDED, GalleryError
from gallery.head import ROLES, Head, Model
from gallery.models.comparison import UNTESTED, PackResult, PersonFaces, pack_result, shortfall
from gallery.models.shared_packs import SharedPacks
from gallery.people import Person
from gallery.photos import StoredPhoto
from gallery.store import GalleryStore, Outdated
from gallery.thresholds import ThresholdFor

PEOPLE_AT_ONCE = 20
COMPARED_PEOPLE = 300
COMPARED_FACES = 4


@dataclass(frozen=True)
class Swap:
    """The steps of a swap, in order: `compare`, `begin`, `missing`, `reembed` and `finish`."""

    store: GalleryStore
    shared_packs: SharedPacks
    collected_views: CollectedViews
    pool: PhotoPool = field(default_factory=PhotoPool)

    @contextmanager
    def on_all_cores(self) -> Iterator["Swap"]:
        """This swap, with processes that share the work of `compare` and `reembed`."""
        with photo_pool(sum(self.store.count_templates().values())) as pool:
            yield replace(self, pool=pool)

    def compare(
        self, old: Engine | None, new: Engine, threshold_for: ThresholdFor
    ) -> tuple[PackResult, PackResult]:
        """Tests both packs on the same sample of people. Returns the old and the new result.

        Without an old pack, the new one is tested only for a collapse.
        """
        if old is None:
            return UNTESTED, pack_result(new, [], threshold_for, 0, self.pool)
        people = [person for person in self.store.people() if person.photo_ids]
        sample = random.Random(0).sample(people, min(len(people), COMPARED_PEOPLE))
        subjects = []
        for person in sample:
            with suppress(Outdated):
                subjects.append(self._faces_of(person))
        templates = max(self.store.count_templates().values(), default=0)
        before, after = (
            pack_result(engine, subjects, threshold_for, templates, self.pool)
            for engine in (old, new)
        )
        return before, after

    def begin(
        self, old: Engine | None, new: Engine, stop_if_cancelled: Callable[[], None] = lambda: None
    ) -> None:
        """Publishes the new pack and makes it the candidate, so that enrolments embed for it too.

        A model that has all its templates already becomes active at once. One swap runs at a time.
        `stop_if_cancelled` is asked within the commit, which a rollback's own commit makes repeat.
        """
        stop_if_cancelled()
        model = Model.of(new.pack.manifest)
        _refuse_other_swap(self.store.head(), model)  # before a long upload
        if old:
            self._publish_active(old.pack)
        self.shared_packs.publish(new.pack)
        self.store.create(model)

        def as_candidate(head: Head) -> Head:
            stop_if_cancelled()
            _refuse_other_swap(head, model)
            if model == head.active:  # same templates, but the edition may be new
                return replace(head, active=model)
            if model == head.previous:  # its templates are complete, and workers may be using them
                return replace(head, active=model, previous=head.active)
            return replace(head, candidate=model)

        self._change(as_candidate)

    def replace_manifest(self, pack: Pack) -> bool:
        """Replaces a pack's manifest, as after a calibration.

        False if the gallery lacks the model.
        """
        model, head = Model.of(pack.manifest), self.store.head()
        if head is None or model not in head.models:
            return False
        self.shared_packs.publish(pack)

        def revised(head: Head) -> Head:
            roles: dict[str, Any] = {role: model for role in ROLES if getattr(head, role) == model}
            return replace(head, **roles)

        return model in self._change(revised).models

    def missing(self, model: Model) -> list[Person]:
        """The people who have a photo, but no template of the model."""
        sites = self.store.sites()
        done = {site: {key for key, _ in self.store.scan_templates(model, site)} for site in sites}
        return [
            person
            for person in self.store.people()
            if person.photo_ids and person.person_id not in done.get(person.sites[0], ())
        ]

    def reembed(self, engine: Engine, people: list[Person]) -> Iterator[int]:
        """Makes the candidate's templates for these people. Yields the size of each batch done."""
        stored, ahead = itertools.tee((person, self._photos_of(person)) for person in people)
        faces = (photo for _, photos in ahead for photo in photos)
        vectors = self.pool.map(StoredPhoto.template, faces, engine)
        model = Model.of(engine.pack.manifest)
        while batch := list(itertools.islice(stored, PEOPLE_AT_ONCE)):
            made = {each: _take(vectors, len(photos), each) for each, photos in batch if photos}
            try:
                self.store.add_candidate_templates(model, made)
            except GalleryError:
                if (head := self.store.head()) and head.active == model:
                    return  # another process ran the same swap, and has finished it
                raise
            yield len(batch)

    def finish(self, model: Model) -> None:
        """Makes the candidate active, provided that everyone has a template of it."""

        def promoted(head: Head) -> Head:
            if head.active == model:
                return head
            if head.candidate is None or head.candidate != model:
                raise GalleryError(SWAP_ENDED)
            if not self.store.is_complete(model, like=head.active):
                raise GalleryError("Some people have no new template yet. Run the swap again.")
            # A pack that could not be opened was never published. Kept as `previous`, it would
            # make every enrolment fail, since an enrolment embeds for each model.
            previous = head.active if self.shared_packs.holds(head.active) else None
            # The candidate may have a newer calibration than the swap began with.
            return replace(head, active=head.candidate, candidate=None, previous=previous)

        self._change(promoted)

    def rollback_target(self, head: Head, to: str | None) -> Model:
        """The model that a rollback leaves active. `to` may name it, by its id or its pack.

        Without `to`, that is the active one during a swap, and else the previous one.
        """
        if to is None:
            target = head.active if head.candidate else head.previous
        else:
            kept = [each for each in (head.active, head.previous) if each]
            target = next((each for each in kept if to in (each.model_id, each.pack)), None)
        if target is None:
            named = f" {to!r}" if to else ""
            raise GalleryError(f"There is no previous model{named} to go back to.")
        if target != head.active:
            self.shared_packs.manifest(target)  # if it is damaged, no worker could load the pack
        return target

    def roll_back(self, to: str | None = None) -> Head:
        """Ends a swap that is under way, and makes the `rollback_target` active."""

        def back(head: Head) -> Head:
            target = self.rollback_target(head, to)
            previous = head.previous if target == head.active else head.active
            return replace(head, active=target, candidate=None, previous=previous)

        return self._change(back)

    def drop(self, model: Model) -> None:
        """Deletes the previous model and its templates. Refuses the active one and a candidate."""

        def without(head: Head) -> Head:
            if model == head.active:
                raise GalleryError(f"The gallery uses {model.pack}. Swap to another pack first.")
            if model == head.candidate:
                raise _under_way(model)
            return replace(head, previous=None) if model == head.previous else head

        self._change(without)

    def _change(self, change: Callable[[Head], Head]) -> Head:
        head = self.store.change_models(change)
        self.shared_packs.drop_unused()
        return head

    def _publish_active(self, pack: Pack) -> None:
        """Publishes the pack in use, so that every host can roll back to it.

        If Redis holds it already, that copy stays, as it may be newer than this one.
        """
        if (head := self.store.head()) and not self.shared_packs.holds(head.active):
            self.replace_manifest(pack)

    def _faces_of(self, person: Person) -> PersonFaces:
        try:
            first, *others = self.store.photos(person)
            views = [view.photo for view in self.collected_views.views(person.person_id)]
            rest = (views + others)[:COMPARED_FACES]
            return PersonFaces(first.aligned_bgr(), [photo.aligned_bgr() for photo in rest])
        except PhotoError as error:
            raise _no_template(person, error) from None

    def _photos_of(self, person: Person) -> list[StoredPhoto]:
        try:
            return self.store.photos(person)
        except Outdated:  # they changed meanwhile; `finish` checks for gaps
            return []


def reason_to_refuse(old: PackResult, new: PackResult, *, force: bool) -> str | None:
    """Why the new pack should be refused, if it should. `force` does not excuse a collapse."""
    if new.collapsed and not old.collapsed:
        return "it has collapsed, or is badly calibrated: different people get the same vector"
    if (worse := shortfall(old, new)) and not force:
        return f"it is clearly worse on your photos: {worse}"
    return None


def _take(vectors: Iterator[Floats], count: int, owner: Person) -> Floats:
    try:
        return np.stack(list(itertools.islice(vectors, count)))
    except PhotoError as error:
        raise _no_template(owner, error) from None


def _refuse_other_swap(head: Head | None, model: Model) -> None:
    if head and head.candidate and head.candidate != model:
        raise _under_way(head.candidate)


def _under_way(candidate: Model) -> GalleryError:
    return GalleryError(
        f"A swap to {candidate.pack} is under way. Let it finish, or end it with "
        "`doorpost models rollback`."
    )


def _no_template(person: Person, error: PhotoError) -> GalleryError:
    return GalleryError(
        f"{person.person_id} would be left without a template: {error}. "
        "Retire and enrol them again, and then repeat the swap."
    )
