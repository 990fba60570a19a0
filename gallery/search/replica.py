"""A disposable copy of the gallery in Faiss, which loads a snapshot and follows the change log."""

import time
from collections.abc import Collection, Sequence
from dataclasses import replace
from enum import StrEnum

from gallery.access import Permit
from gallery.head import Head, Model
from gallery.search.index import SiteIndex
from gallery.store import GalleryStore

CHANGES_AT_ONCE = 2000
NO_LIMITS = Permit()


class ReplicaState(StrEnum):
    """Whether a replica is following the gallery, and if not, why."""

    LOADING = "loading"
    CURRENT = "current"
    VANISHED = "vanished"
    """Redis holds no gallery. The copy stays as it was."""
    OTHER_MODEL = "other_model"
    """The gallery keeps no templates of this copy's model any more."""


class Replica:
    """One process's searchable copy of the gallery, for one model.

    One thread calls `sync`. Any thread may search the indexes.
    """

    def __init__(
        self,
        store: GalleryStore,
        model: Model,
        sites: Collection[str] | None,
        gpus: Sequence[int] = (),
    ) -> None:
        self._store = store
        self._model = model
        self._gpus = gpus
        self.sites = sites
        """The sites to hold, or None for all. A change takes effect at the next `sync`."""
        self._applied: Head | None = None
        self._furthest_serial = 0
        self._syncing = False
        self._permits: dict[str, Permit] = {}
        self._synced_s = time.monotonic()
        self._empty = SiteIndex([], model.dimensions)
        self.indexes: dict[str, SiteIndex] = {}
        self.state = ReplicaState.LOADING

    @property
    def serial(self) -> int:
        return self._applied.serial if self._applied else 0

    @property
    def lag_s(self) -> float:
        """The time since the copy was last known to equal Redis."""
        return time.monotonic() - self._synced_s

    def index(self, site: str) -> SiteIndex:
        return self.indexes.get(site, self._empty)

    def permit(self, person_id: str) -> Permit:
        return self._permits.get(person_id, NO_LIMITS)

    def sync(self) -> Head | None:
        """Catches up with Redis. Returns the version that the copy now equals, if any."""
        # Templates are read after the log, so the copy may hold changes later than its serial.
        # If the last sync was interrupted, or Redis has gone back to older data, Redis may have
        # lost those changes. Only a reload gets rid of them.
        interrupted = self._syncing
        while True:
            head = self._store.head()
            if head is None or self._model not in (head.active, head.previous):
                self.state = ReplicaState.VANISHED if head is None else ReplicaState.OTHER_MODEL
                return None
            must_reload = interrupted or head.serial < self._furthest_serial
            self._furthest_serial, interrupted = head.serial, False
            self._syncing = True
            if must_reload or (not self._equals(head) and not self._apply_log()):
                self._reload(head)
            elif self._update_sites() and self._equals(head):
                self.state, self._synced_s = ReplicaState.CURRENT, time.monotonic()
                self._syncing = False
                return head

    def _equals(self, head: Head) -> bool:
        return self._applied is not None and self._applied.token == head.token

    def _apply_log(self) -> bool:
        """Applies the next log entries. False if they do not follow on from the copy's version."""
        if self._applied is None:
            return False
        changes = self._store.changes_after(self._applied.serial, CHANGES_AT_ONCE)
        tokens = [self._applied.token, *(change.token for change in changes)]
        if not changes or [change.previous_token for change in changes] != tokens[:-1]:
            return False
        person_ids = list({change.person_id for change in changes})
        permits = self._store.permits(person_ids)
        self._permits.update(permits)
        for site, index in self.indexes.items():
            templates = self._store.templates(self._model, site, person_ids)
            index.update(dict(zip(person_ids, templates, strict=True)))
        for person_id in set(person_ids) - permits.keys():
            self._permits.pop(person_id, None)
        self._on_change(person_ids)
        self._applied = replace(self._applied, serial=changes[-1].serial, token=changes[-1].token)
        return True

    def _on_change(self, person_ids: list[str]) -> None:
        """Lets a subclass read again what else it holds of these people."""

    def _update_sites(self) -> bool:
        """Loads newly wanted sites and drops the others. True if nothing had to change."""
        wanted, held = set(self._wanted_sites()), self.indexes
        if wanted != held.keys():
            self.indexes = {s: held[s] if s in held else self._load(s) for s in wanted}
        return wanted == held.keys()

    def _reload(self, head: Head) -> None:
        # The scan is not atomic. Whatever changes during it is in the log after `head`.
        self._permits = self._store.permits()
        self.indexes = {site: self._load(site) for site in self._wanted_sites()}
        self._applied = head

    def _load(self, site: str) -> SiteIndex:
        templates = self._store.scan_templates(self._model, site)
        rows = self._store.count_templates().get(site, 0)
        return SiteIndex(templates, self._model.dimensions, rows, self._gpus)

    def _wanted_sites(self) -> Collection[str]:
        return self._store.sites() if self.sites is None else self.sites
