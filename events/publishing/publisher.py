"""Carrying outboxes to Redis. Redis keeps each one's position, and that is the only truth."""

import logging
import math
import sqlite3
import threading
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from redis import Redis, RedisError

from events import tombstones
from events.clock import CheckedTime, Clock
from events.consumer_groups import RECORDER, oldest_unread_ms
from events.messages import Message
from events.publishing import outbox_file
from events.publishing.outbox import Outbox, unheld
from events.publishing.outbox_file import OutboxError
from events.publishing.redating import redated
from events.schema import STREAM

POSITIONS = "doorpost:outbox-positions"
REPLACING = "doorpost:restore:replacing"
"""It exists while a restore replaces the stream and the positions, which must change together."""

SCRIPT_KEYS = (STREAM, POSITIONS, tombstones.KEYS, tombstones.ERASED, tombstones.LIFTED, REPLACING)

KEEP_S = 7 * 24 * 3600
"""How long a published message stays on disk, to be replayed if Redis loses it.
Where a recorder runs, this counts back from the oldest event that it has yet to store."""

BATCH = 200
POLL_S = 0.5
SWEEP_S = 30

log = logging.getLogger(__name__)


class OutboxSender:
    """Publishes and tidies any outbox, on the caller's thread."""

    def __init__(self, redis: Redis, clock: Clock) -> None:
        self._redis = redis
        self._clock = clock
        self._script = redis.register_script(Path(__file__).with_name("publish.lua").read_text())

    def drain(self, outbox: Outbox) -> dict[str, int]:
        """Publishes all that Redis lacks. Returns the position of each run."""
        if outbox.undated() and not self._clock.now().doubt:
            outbox.date(self._clock.boots_s())
        ends = outbox.ends()
        stored: Any = self._redis.hmget(POSITIONS, list(ends)) if ends else []
        positions = {run: int(value or 0) for run, value in zip(ends, stored, strict=True)}
        for run, end in ends.items():
            while positions[run] < end and (rows := outbox.after(run, positions[run], BATCH)):
                arguments = [run, positions[run], *(field for row in rows for field in row)]
                positions[run], merged = self._script(SCRIPT_KEYS, arguments)
                outbox.adopt(merged)
        return positions

    def tidy(self, outbox: Outbox) -> None:
        """Drains it, and drops what is old or erased."""
        positions, now = self.drain(outbox), self._clock.now()
        unrecorded_ms = oldest_unread_ms(self._redis, STREAM).get(RECORDER) or math.inf
        for run, position in positions.items() if not now.doubt else ():
            outbox.prune(run, position, min(unrecorded_ms / 1000, now.likely_s) - KEEP_S)
        outbox.purge(tombstones.Tombstones.load(self._redis))
        if finished := positions.keys() - outbox.ends().keys():
            self._redis.hdel(POSITIONS, *finished)

    def sweep(self, folder: Path) -> None:
        """Publishes for workers that are gone. One outbox that fails holds up no other."""
        failures: list[str] = []
        for orphan in unheld(folder, failures):
            try:
                self.tidy(orphan)
            except sqlite3.Error as error:
                failures.append(f"{orphan.path} cannot be read: {error}")
        if failures:
            raise OutboxError(f"{failures[0].rstrip('.')}.")


class Publisher(OutboxSender):
    """`send` never waits for Redis. A thread publishes, and tries for as long as it takes."""

    def __init__(self, redis: Redis, folder: Path, clock: Clock) -> None:
        super().__init__(redis, clock)
        self._folder = folder
        self.outbox, self._overflow = Outbox(None), Outbox(None)
        self._broken = True
        self._last_doubted: CheckedTime | None = None
        self._positions: dict[str, int] = {}
        self._wake = threading.Event()
        self._closing = False
        self._thread = threading.Thread(target=self._run, name="publisher", daemon=True)
        self.troubles: dict[str, str] = {}
        """What fails now, by the step: `open`, `write`, `publish` or `sweep`."""
        self.latest = self._read_clock()
        self._replace_outbox()

    def start(self) -> None:
        self._thread.start()

    def send(self, messages: Sequence[Message]) -> None:
        """Writes to the outbox. What that refuses, its reserve spent, is published from memory."""
        now = self._read_clock()
        if self._last_doubted and not now.doubt:
            # A face that was seen just before the clock was set is decided just after.
            wrong_s = self._last_doubted.reading.boot_s + now.reading.uptime_s
            messages = [replace(m, body=redated(m.body, wrong_s, now.likely_s)) for m in messages]
        try:
            self.outbox.add(messages, now)
            self._note("write", None)
        except sqlite3.Error as error:
            self._broken |= outbox_file.is_broken(error)
            self._note("write", f"Events stay in memory: cannot write {self.outbox.path}: {error}")
            self._overflow.add(messages, now)
        self._wake.set()

    def backlog(self) -> int:
        """Events that Redis has not confirmed."""
        count = 0
        for outbox in (self._overflow, self.outbox):
            with suppress(sqlite3.Error):  # the thread meets the same, and reports it
                for run in outbox.ends():
                    count += outbox.count_events_after(run, self._positions.get(run, 0))
        return count

    def close(self, timeout_s: float) -> None:
        """Publishes what it can in that time. The rest goes out after the next start."""
        self._closing = True
        self._wake.set()
        self._thread.join(timeout_s)
        try:
            if self._broken:
                self._replace_outbox()
            self.outbox.take_over(self._overflow, self._positions)
        except sqlite3.Error as error:
            log.error("The events in memory are lost: %s: %s", self.outbox.path, error)

    def _run(self) -> None:
        sweep_due_s = 0.0
        while True:
            last_round, step = self._closing, "publish"
            self._wake.clear()
            try:
                self._publish()
                self._note(step, None)
                if time.monotonic() >= sweep_due_s and not last_round:
                    sweep_due_s, step = time.monotonic() + SWEEP_S, "sweep"
                    self._sweep_all()
                    self._note(step, None)
            except Exception as error:  # noqa: BLE001
                self._broken |= outbox_file.is_broken(error)
                self._note(
                    "publish" if isinstance(error, RedisError) else step,
                    f"Events wait in the outbox: {error}",
                )
            if last_round:
                return
            self._wake.wait(POLL_S)

    def _publish(self) -> None:
        self._read_clock()
        if self._broken or self.outbox.is_deleted:
            self._replace_outbox()
        self._positions |= self.drain(self._overflow)
        self._positions |= self.drain(self.outbox)

    def _replace_outbox(self) -> None:
        """Until one can be had, as at a first start on a full disk, events stay in memory."""
        try:
            fresh = Outbox.claim(self._folder)
        except (OSError, OutboxError) as error:
            self._note("open", f"Events stay in memory: {error}")
            return
        old, self.outbox, self._broken = self.outbox, fresh, False
        self._note("open", None)
        with closing(old):
            fresh.take_over(old, self._positions)

    def _read_clock(self) -> CheckedTime:
        self.latest = now = self._clock.now()
        self._last_doubted = now if now.doubt else self._last_doubted
        return now

    def _sweep_all(self) -> None:
        self.tidy(self._overflow)
        self.tidy(self.outbox)
        self.outbox.reserve_room()
        self.sweep(self._folder)

    def _note(self, step: str, trouble: str | None) -> None:
        if trouble and step not in self.troubles:
            log.error("%s", trouble)
        elif not trouble and step == "publish" and step in self.troubles:
            log.info("Events are being published again.")
        if trouble:
            self.troubles[step] = trouble
        else:
            self.troubles.pop(step, None)
