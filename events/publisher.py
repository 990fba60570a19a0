"""Carrying outboxes to Redis. Redis keeps each one's position, and that is the only truth."""

import logging
import sqlite3
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from redis import Redis, RedisError

from events import tombstones
from events.groups import RECORDER, oldest_unread_ms
from events.messages import Message
from events.outbox import Outbox, OutboxError
from events.schema import STREAM

POSITIONS = "doorpost:outbox-positions"
SCRIPT_KEYS = (STREAM, POSITIONS, tombstones.KEYS, tombstones.ERASED, tombstones.LIFTED)

KEEP_S = 7 * 24 * 3600
"""How long a published message stays on disk, to be replayed if Redis loses it.
Where a recorder runs, this counts back from the oldest event that it has yet to store."""

BATCH = 200
POLL_S = 0.5
SWEEP_S = 30

log = logging.getLogger(__name__)


class Publisher:
    """`send` never waits for Redis. A thread publishes, and tries for as long as it takes."""

    def __init__(self, redis: Redis, outbox: Outbox) -> None:
        self._redis = redis
        self._outbox = outbox
        self._script = redis.register_script(Path(__file__).with_name("publish.lua").read_text())
        self._overflow = Outbox(None)
        self._disk_refuses = False
        self._positions: dict[str, int] = {}
        self._wake = threading.Event()
        self._closing = False
        self._thread = threading.Thread(target=self._run, name="publisher", daemon=True)
        self.failing = False

    def start(self) -> None:
        self._thread.start()

    def send(self, messages: Sequence[Message]) -> None:
        """Writes to the outbox. What a full disk refuses is published from memory."""
        try:
            self._outbox.add(messages)
            self._disk_refuses = False
        except sqlite3.OperationalError as error:
            if not self._disk_refuses:
                log.error("Events stay in memory: cannot write %s: %s", self._outbox.path, error)
            self._disk_refuses = True
            self._overflow.add(messages)
        self._wake.set()

    def backlog(self) -> int:
        """Events that Redis has not confirmed."""
        return sum(
            outbox.count_events_after(run, self._positions.get(run, 0))
            for outbox in (self._outbox, self._overflow)
            for run in outbox.ends()
        )

    def close(self, timeout_s: float) -> None:
        """Publishes what it can in that time. The rest goes out after the next start."""
        self._closing = True
        self._wake.set()
        self._thread.join(timeout_s)

    def drain(self, outbox: Outbox) -> dict[str, int]:
        """Publishes all that Redis lacks. Returns the position of each run."""
        ends = outbox.ends()
        stored: Any = self._redis.hmget(POSITIONS, list(ends)) if ends else []
        positions = {run: int(value or 0) for run, value in zip(ends, stored, strict=True)}
        for run, end in ends.items():
            while positions[run] < end and (rows := outbox.after(run, positions[run], BATCH)):
                arguments = [run, positions[run], *(field for row in rows for field in row)]
                positions[run], merged = self._script(SCRIPT_KEYS, arguments)
                outbox.adopt(merged)
        return positions

    def sweep(self) -> None:
        """Publishes for workers that are gone, and drops what is old or erased."""
        for orphan in self._outbox.orphans():
            self._prune(orphan)
        self._prune(self._overflow)
        self._prune(self._outbox)

    def _prune(self, outbox: Outbox) -> None:
        positions = self.drain(outbox)
        unrecorded_ms = oldest_unread_ms(self._redis, STREAM).get(RECORDER)
        for run, position in positions.items():
            outbox.prune(
                run, position, (unrecorded_ms / 1000 if unrecorded_ms else time.time()) - KEEP_S
            )
        outbox.purge(tombstones.Tombstones.load(self._redis))
        if finished := positions.keys() - outbox.ends().keys():
            self._redis.hdel(POSITIONS, *finished)

    def _run(self) -> None:
        sweep_due_s = 0.0
        while True:
            last_round = self._closing
            self._wake.clear()
            try:
                self._positions = self.drain(self._overflow) | self.drain(self._outbox)
                if time.monotonic() >= sweep_due_s:
                    sweep_due_s = time.monotonic() + SWEEP_S
                    self.sweep()
            except (RedisError, sqlite3.Error, OutboxError) as error:
                if not self.failing:
                    log.warning("Events wait in the outbox: %s", error)
                self.failing = True
            else:
                if self.failing:
                    log.info("Events are being published again.")
                self.failing = False
            if last_round:
                return
            self._wake.wait(POLL_S)
