"""The replica that cameras search: it also follows learnt templates and each site's calibration."""

import time
from collections.abc import Collection, Sequence

from engine.arrays import Floats
from engine.packs.impostor_curve import ImpostorCurve
from gallery.head import Head, Model
from gallery.learning import Learnt
from gallery.learnt_store import LearntStore
from gallery.search.index import Match, SiteIndex
from gallery.search.replica import Replica
from gallery.site_calibration import SAMPLE_PEOPLE, SiteCalibration, calibrate
from gallery.store import EVERYONE, GalleryStore

CHANGED_SHARE = 0.05
CALIBRATE_S = 30
"""A site is measured again once this share of it may have changed, or this long after a change."""


class CameraReplica(Replica):
    def __init__(
        self,
        store: GalleryStore,
        model: Model,
        curve: ImpostorCurve,
        sites: Collection[str] | None,
        gpus: Sequence[int] = (),
    ) -> None:
        super().__init__(store, model, sites, gpus)
        self.is_learning = True
        """If not, learnt templates are not used, and passages give no lessons."""
        self._curve = curve
        self._learnt_store = LearntStore(store.redis)
        self._learnt: dict[str, Learnt] = {}
        self._lesson_serial = 0
        self._calibrations: dict[str, SiteCalibration] = {}
        self._changes = 0
        self._calibrated: dict[str, tuple[int, float]] = {}
        """The count of changes, and the time, when each site was last measured."""

    def calibration(self, site: str) -> SiteCalibration:
        return self._calibrations.get(site, SiteCalibration())

    def match(self, site: str, vector: Floats) -> Match:
        """The two people with the closest photos, scored again by what has been learnt of them."""
        handicap, hits = self.calibration(site).handicap, []
        for who, score in self.index(site).match(vector).hits:
            learnt = self._learnt.get(who) if self.is_learning else None
            hits.append((who, learnt.rescored(score, vector, handicap) if learnt else score))
        return Match.best_of(hits)

    def sync(self) -> Head | None:
        if (head := super().sync()) is None:
            return None
        serial = self._learnt_store.serial()
        if serial != self._lesson_serial:
            went_back = serial < self._lesson_serial
            taught = self._learnt_store.taught_after(self._lesson_serial)
            self._on_change([EVERYONE] if went_back else taught)
            self._lesson_serial = serial
        self._calibrate_if_due()
        return head

    def _reload(self, head: Head) -> None:
        self._lesson_serial = self._learnt_store.serial()
        self._learnt = self._learnt_store.everyone(self._model)
        super()._reload(head)

    def _load(self, site: str) -> SiteIndex:
        # Before the index is in use, so that no face is named at too low a threshold.
        self._calibrate(site)
        return super()._load(site)

    def _on_change(self, person_ids: list[str]) -> None:
        if EVERYONE in person_ids:
            self._learnt = self._learnt_store.everyone(self._model)
        else:
            found = self._learnt_store.of(self._model, person_ids)
            self._learnt.update(found)
            for person_id in set(person_ids) - found.keys():
                self._learnt.pop(person_id, None)
        self._changes += len(person_ids)

    def _calibrate_if_due(self) -> None:
        for site, index in self.indexes.items():
            changes, time_s = self._calibrated[site]
            is_old = time.monotonic() - time_s > CALIBRATE_S
            allowed = 0 if is_old else CHANGED_SHARE * min(len(index), SAMPLE_PEOPLE)
            if self._changes - changes > allowed:
                self._calibrate(site)

    def _calibrate(self, site: str) -> None:
        self._calibrations[site] = calibrate(self._store, self._model, site, self._curve)
        self._calibrated[site] = self._changes, time.monotonic()
