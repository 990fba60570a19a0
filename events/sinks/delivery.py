"""Delivering a stream's events to one sink: in order, at least once, and with retries."""

import json
import logging
import threading
import time
import traceback
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Protocol
from uuid import uuid4

from redis import Redis, RedisError
from redis.exceptions import LockNotOwnedError

from common.retry import Backoff
from events.consumer_groups import ConsumerGroup
from events.hints import hinted_id, without_hint
from events.history import parsed, time_ms
from events.sinks.claims import Subscription
from events.tombstones import Tombstones

LOCK_S = 20
"""The lock outlasts any one attempt. If its holder dies, another host takes over after this."""

LOCK_RETRY_S = 1
READY_POLL_S = 0.1
FIRST_RETRY_S = 0.5
LAST_RETRY_S = 15
MAX_REFUSALS = 5
"""An event that the receiver has refused this often is skipped."""

log = logging.getLogger(__name__)


class DeliveryError(Exception):
    """The receiver did not take the event. The message is logged, so it must hold no secret."""


class RefusedError(DeliveryError):
    """The receiver works, but rejects this particular event."""


class Sink(Protocol):
    """A receiver of events."""

    def send(self, event: dict[str, Any], body: bytes) -> None:
        """Sends an event, whose JSON is `body`, well within `LOCK_S`. Raises DeliveryError."""

    def close(self) -> None: ...


class Delivery:
    """The thread that feeds one sink. A lock in Redis lets only one host deliver at a time."""

    def __init__(
        self,
        redis: Redis,
        subscription: Subscription,
        sink: Sink,
        types: tuple[str, ...] | None,
        is_ready: Callable[[], bool],
    ) -> None:
        """Nothing is read until `is_ready`: the group may date from before the sink was added."""
        self.subscription, self.name = subscription, subscription.name
        self.given_up = 0
        self._redis, self._sink, self._types = redis, sink, types
        self._group = ConsumerGroup(redis, subscription.stream, subscription.group)
        self._is_ready = is_ready
        self._lock = redis.lock(subscription.lock_key, LOCK_S, blocking=False, thread_local=False)
        # With one token for good, we know the lock as ours even if the reply to `acquire` is lost.
        self._token = self._lock.local.token = uuid4().hex
        self._refusals = Counter[str]()
        """How often the sink has refused the event at hand, by its id."""
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name=self.name, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()

    def join(self, deadline_s: float) -> None:
        self._thread.join(max(deadline_s - time.monotonic(), 0))

    def _run(self) -> None:
        while not self._is_ready() and not self._stopping.wait(READY_POLL_S):
            pass
        backoff, last_failure = Backoff(FIRST_RETRY_S, LAST_RETRY_S), None
        while not self._stopping.wait(backoff.pause_s):
            try:
                self._deliver_next()
            except Exception as error:  # noqa: BLE001
                if type(error) is not last_failure and not self._stopping.is_set():
                    log.warning("Events wait for %s: %s", self.name, _described(error))
                last_failure = type(error)
                backoff.failed()
            else:
                backoff.reset()
                last_failure = None
        with suppress(RedisError):
            self._lock.release()
        self._sink.close()

    def _hold_lock(self) -> bool:
        """Renews the lock or, if we do not hold it, tries to take it."""
        try:
            return bool(self._lock.reacquire())
        except LockNotOwnedError:
            return bool(self._lock.acquire(token=self._token))

    def _deliver_next(self) -> None:
        if not self._hold_lock():
            self._stopping.wait(LOCK_RETRY_S)
            return
        entries = self._group.read_existing(1, wait=True)
        if self._stopping.is_set():
            return  # the entry stays unacknowledged, for whoever serves the sink next
        for _, fields in entries:
            self._deliver(fields)
        self._group.acknowledge(entries)

    def _deliver(self, fields: dict[bytes, bytes]) -> None:
        event = parsed(fields)
        if event is None or (self._types is not None and event["type"] not in self._types):
            return
        tombstones, body = Tombstones.load(self._redis), fields[b"json"]
        if tombstones.blocks(event.get("person_id"), time_ms(event)):
            return
        if tombstones.blocks(hinted_id(event), time_ms(event)):
            body = without_hint(body).encode()
            event = json.loads(body)
        try:
            self._sink.send(event, body)
        except RefusedError as error:
            self._refusals = Counter({event["id"]: self._refusals[event["id"]] + 1})
            if self._refusals[event["id"]] < MAX_REFUSALS:
                raise
            self.given_up += 1
            log.error("Gave up on the event %s for %s: %s", event["id"], self.name, error)
        self._refusals.clear()


def _described(error: Exception) -> str:
    if isinstance(error, DeliveryError | RedisError):
        return str(error)
    # The error's own text is left out, since it may hold a URL with a token.
    trace = "".join(traceback.format_tb(error.__traceback__))
    return f"an unexpected {type(error).__name__}\n{trace}"
