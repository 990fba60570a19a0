"""One sink's way through a stream: in order, at least once, and for as long as it takes."""

import logging
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Protocol
from uuid import uuid4

from redis import Redis, RedisError

from common.retry import Backoff
from events.consumer_groups import ConsumerGroup, Entry
from events.history import parsed, time_ms
from events.sinks.claims import Subscription
from events.tombstones import Tombstones

TURN_MS = 20_000
"""Longer than an attempt may take. If its holder dies, another host delivers after this."""

PLACE_S = 0.1
FIRST_RETRY_S = 0.5
LAST_RETRY_S = 15
REFUSALS = 5

log = logging.getLogger(__name__)


class DeliveryError(Exception):
    """The receiver did not take it. The message holds no secret."""


class RefusedError(DeliveryError):
    """The receiver works, and objects to this very event."""


class Sink(Protocol):
    def send(self, event: dict[str, Any], body: bytes) -> None: ...

    def close(self) -> None: ...


class Delivery:
    def __init__(
        self,
        redis: Redis,
        outlet: Subscription,
        sink: Sink,
        types: tuple[str, ...] | None,
        is_placed: Callable[[], bool],
    ) -> None:
        """Until `is_placed`, the group may be one from before the sink was added."""
        self.outlet, self.name = outlet, outlet.name
        self.given_up = 0
        self._redis, self._sink, self._types = redis, sink, types
        self._group = ConsumerGroup(redis, outlet.stream, outlet.group)
        self._is_placed = is_placed
        self._turn, self._token = outlet.turn, uuid4().hex.encode()
        self._refusals = 0
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name=self.name, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()

    def join(self, deadline_s: float) -> None:
        self._thread.join(max(deadline_s - time.monotonic(), 0))

    def _run(self) -> None:
        while not self._is_placed() and not self._stopping.wait(PLACE_S):
            pass
        backoff, trouble = Backoff(FIRST_RETRY_S, LAST_RETRY_S), None
        while not self._stopping.wait(backoff.pause_s):
            try:
                self._attempt()
            except Exception as error:  # noqa: BLE001
                if type(error) is not trouble and not self._stopping.is_set():
                    log.warning("Events wait for %s: %s", self.name, _described(error))
                trouble = type(error)
                backoff.failed()
            else:
                backoff.reset()
                trouble = None
        with suppress(RedisError):
            if self._redis.get(self._turn) == self._token:
                self._redis.delete(self._turn)
        self._sink.close()

    def _attempt(self) -> None:
        if self._redis.set(self._turn, self._token, nx=True, get=True, px=TURN_MS) not in (
            None,
            self._token,
        ):
            self._stopping.wait(1)
            return
        self._redis.pexpire(self._turn, TURN_MS)
        entries = self._group.read_existing(1, wait=True)
        if self._stopping.is_set():
            return  # what came while we waited is for whoever serves the sink now
        for entry in entries:
            self._deliver(entry)
        self._group.acknowledge(entries)

    def _deliver(self, entry: Entry) -> None:
        event = parsed(entry[1])
        if event is None or (self._types is not None and event["type"] not in self._types):
            return
        if Tombstones.load(self._redis).bars(event.get("person_id"), time_ms(event)):
            return
        try:
            self._sink.send(event, entry[1][b"json"])
        except RefusedError as error:
            self._refusals += 1
            if self._refusals < REFUSALS:
                raise
            self.given_up += 1
            log.error("Gave up on the event %s for %s: %s", event["id"], self.name, error)
        self._refusals = 0


def _described(error: Exception) -> str:
    if isinstance(error, DeliveryError | RedisError):
        return str(error)
    # Its own text may hold the token of a URL.
    return (
        f"an unexpected {type(error).__name__}\n{''.join(traceback.format_tb(error.__traceback__))}"
    )
