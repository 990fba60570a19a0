"""Keeps a host's claims and its ledger up to date, since Redis may be away or emptied any time."""

import logging
import threading
from collections.abc import Collection
from pathlib import Path

from redis import Redis, RedisError

from events.sinks.claims import ROUND_S, Claims, Subscription
from events.sinks.state_file import SinkStateFile

RENEW_S = 1

log = logging.getLogger(__name__)


class ClaimRenewer:
    def __init__(self, redis: Redis, ledger_path: Path) -> None:
        self._redis = redis
        self._ledger = SinkStateFile(ledger_path)
        self._claims = Claims(redis, self._ledger.host)
        self._outlets: set[Subscription] = set()
        self._placed: set[Subscription] = set()
        self._idle = self._closed = self._failing = False
        self._lock = threading.Lock()
        self._changed = threading.Event()
        self._thread = threading.Thread(target=self._run, name="sink-claims", daemon=True)

    def keep(self, outlets: Collection[Subscription]) -> None:
        """These, and no others. Redis may be away."""
        if self._thread.ident is not None and set(outlets) == self._outlets:
            return
        with self._lock:
            self._outlets = set(outlets)
            self._placed = self._placed & self._outlets
            new = self._ledger.keep(outlets)
            self._ledger.save()
            self._renew(new)
        self._changed.set()
        if self._thread.ident is None:
            self._thread.start()

    def is_placed(self, outlet: Subscription) -> bool:
        """Whether its group has been made, or found to be the right one."""
        return outlet in self._placed

    def close(self) -> None:
        self._closed = True
        self._changed.set()

    def _run(self) -> None:
        while not self._closed:
            # A host without sinks only counts the rounds of those that are gone.
            if self._changed.wait(ROUND_S if self._idle else RENEW_S):
                self._changed.clear()
                continue
            with self._lock:
                self._renew(())

    def _renew(self, new: Collection[Subscription]) -> None:
        self._idle = False
        try:
            places = self._ledger.places(self._redis, new)
            self._placed = self._claims.renew(places, self._ledger.missed)
        except RedisError as error:
            if self._outlets - self._placed and not self._failing:
                log.warning("The sinks wait for Redis: %s", error)
            self._failing = True
        except Exception:
            log.exception("The groups of the sinks cannot be kept.")
        else:
            self._ledger.missed.clear()
            self._idle, self._failing = not self._outlets, False
        self._ledger.save()
