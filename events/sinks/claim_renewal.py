"""The thread that renews a host's claims. `claims` explains the scheme."""

import logging
import threading
import time
from collections.abc import Collection
from pathlib import Path

from redis import Redis, RedisError

from events.sinks.claims import ROUND_S, Claims, Subscription
from events.sinks.state_file import SinkStateFile

RENEW_S = 1

log = logging.getLogger(__name__)


class ClaimRenewer:
    """Keeps the claims and the state file up to date, also if Redis is down or gets emptied."""

    def __init__(self, redis: Redis, state_path: Path) -> None:
        self._redis = redis
        self._state = SinkStateFile(state_path)
        self._claims = Claims(redis, self._state.host)
        self._served: set[Subscription] = set()
        self._ready: set[Subscription] = set()
        self._due_s = 0.0
        self._failing = False
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, name="sink-claims", daemon=True)

    def serve(self, subscriptions: set[Subscription]) -> None:
        """Claims these from now on, and no others. The first call starts the thread."""
        is_first_call = self._thread.ident is None
        if not is_first_call and subscriptions == self._served:
            return
        with self._lock:
            self._served = subscriptions
            self._ready = self._ready & subscriptions
            added = self._state.update(subscriptions, at_start=is_first_call)
            self._state.save()
            self._renew(added)
        if is_first_call:
            self._thread.start()

    def is_ready(self, subscription: Subscription) -> bool:
        """Whether its group has been created, or has been found to be the right one."""
        return subscription in self._ready

    def close(self) -> None:
        self._closed.set()

    def _run(self) -> None:
        while not self._closed.wait(RENEW_S):
            with self._lock:
                if time.monotonic() >= self._due_s:
                    self._renew()

    def _renew(self, just_added: Collection[Subscription] = ()) -> None:
        pause_s = RENEW_S
        try:
            positions = self._state.start_positions(self._redis, just_added)
            self._ready = self._claims.renew(positions, self._state.missed)
        except RedisError as error:
            if self._served - self._ready and not self._failing:
                log.warning("The sinks wait for Redis: %s", error)
            self._failing = True
        except Exception:
            log.exception("The consumer groups of the sinks cannot be updated.")
        else:
            self._state.missed.clear()
            self._failing = False
            if not self._served:
                pause_s = ROUND_S  # such a host only ages the claims of others
        self._due_s = time.monotonic() + pause_s
        self._state.save()
