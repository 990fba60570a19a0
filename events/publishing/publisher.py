"""Publishing outboxes to Redis, each message exactly once.

Redis alone records how far it has got in each outbox, together with the events themselves. If it
loses data, that position goes back too, and the missing messages are sent again.
"""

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

from common.times import DAY_S
from events import tombstones
from events.clock import CheckedTime, Clock
from events.consumer_groups import RECORDER, oldest_unread_ms
from events.messages import Message
from events.publishing import outbox_file
from events.publishing.outbox import Outbox, orphans
from events.publishing.outbox_file import OutboxError
from events.publishing.redating import redated
from events.schema import STREAM

POSITIONS = "doorpost:outbox-positions"
REPLACING = "doorpost:restore:replacing"
"""This key stops all publishing while a restore replaces the stream and the positions."""

SCRIPT_KEYS = (STREAM, POSITIONS, tombstones.KEYS, tombstones.ERASED, tombstones.LIFTED, REPLACING)

KEEP_S = 7 * DAY_S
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
            outbox.redate(self._clock.boots_s())
        last_positions = outbox.last_positions()
        stored: Any = self._redis.hmget(POSITIONS, list(last_positions)) if last_positions else []
        positions = {
            run: int(value or 0) for run, value in zip(last_positions, stored, strict=True)
        }
        for run, end in last_positions.items():
            while positions[run] < end and (
                rows := outbox.messages_after(run, positions[run], BATCH)
            ):
                arguments = [run, positions[run], *(field for row in rows for field in row)]
                positions[run], merged = self._script(SCRIPT_KEYS, arguments)
                outbox.store_merged_events(merged)
        return positions

    def tidy(self, outbox: Outbox) -> None:
        """Drains the outbox, and deletes messages that are old or about erased people."""
        positions, now = self.drain(outbox), self._clock.now()
        unrecorded_ms = oldest_unread_ms(self._redis, STREAM).get(RECORDER) or math.inf
        if not now.doubt:
            for run, position in positions.items():
                outbox.prune(run, position, min(unrecorded_ms / 1000, now.likely_s) - KEEP_S)
        outbox.purge(tombstones.Tombstones.load(self._redis))
        if finished := positions.keys() - outbox.last_positions().keys():
            self._redis.hdel(POSITIONS, *finished)

    def sweep(self, folder: Path) -> None:
        """Publishes the outboxes that no worker holds. One that fails does not stop the rest."""
        failures: list[str] = []
        for orphan in orphans(folder, failures):
            try:
                self.tidy(orphan)
            except sqlite3.Error as error:
                failures.append(f"{orphan.path} cannot be read: {error}")
        if failures:
            raise OutboxError(f"{failures[0].rstrip('.')}.")


class Publisher(OutboxSender):
    """A worker's own outbox, and a thread that publishes it, retrying until Redis answers."""

    def __init__(self, redis: Redis, folder: Path, clock: Clock) -> None:
        super().__init__(redis, clock)
        self._folder = folder
        self.outbox, self._in_memory = Outbox(None), Outbox(None)
        self._needs_new_outbox = True
        self._last_doubted: CheckedTime | None = None
        self._positions: dict[str, int] = {}
        self._wake = threading.Event()
        self._closing = False
        self._thread = threading.Thread(target=self._run, name="publisher", daemon=True)
        self.troubles: dict[str, str] = {}
        """What fails now, by the step: `open`, `write`, `publish` or `sweep`."""
        self.latest = self._read_clock()
        """The last reading of the clock."""
        self._replace_outbox()

    def start(self) -> None:
        self._thread.start()

    def send(self, messages: Sequence[Message]) -> None:
        """Writes to the outbox, or to memory if that fails. It never waits for Redis."""
        now = self._read_clock()
        if self._last_doubted and not now.doubt:
            # A frame from just before the clock was set may give its event only now.
            wrong_s = self._last_doubted.reading.boot_s + now.reading.uptime_s
            messages = [replace(m, body=redated(m.body, wrong_s, now.likely_s)) for m in messages]
        try:
            self.outbox.add(messages, now)
            self._set_trouble("write", None)
        except sqlite3.Error as error:
            self._needs_new_outbox |= outbox_file.is_damage(error)
            self._set_trouble(
                "write", _in_memory_alarm(f"cannot write {self.outbox.path}: {error}")
            )
            self._in_memory.add(messages, now)
        self._wake.set()

    def backlog(self) -> int:
        """The number of events that Redis has not confirmed."""
        count = 0
        for outbox in (self._in_memory, self.outbox):
            with suppress(sqlite3.Error):  # the thread gets the same error, and reports it
                for run in outbox.last_positions():
                    count += outbox.count_events_after(run, self._positions.get(run, 0))
        return count

    def close(self, timeout_s: float) -> None:
        """Publishes what it can in that time. The rest goes out after the next start."""
        self._closing = True
        self._wake.set()
        self._thread.join(timeout_s)
        try:
            if self._needs_new_outbox:
                self._replace_outbox()
            self.outbox.take_over(self._in_memory, self._positions)
        except sqlite3.Error as error:
            log.error("The events in memory are lost: %s: %s", self.outbox.path, error)

    def _run(self) -> None:
        sweep_due_s = 0.0
        while True:
            last_round, step = self._closing, "publish"
            self._wake.clear()
            try:
                self._publish()
                self._set_trouble(step, None)
                if time.monotonic() >= sweep_due_s and not last_round:
                    sweep_due_s, step = time.monotonic() + SWEEP_S, "sweep"
                    self._sweep_all()
                    self._set_trouble(step, None)
            except Exception as error:  # noqa: BLE001
                self._needs_new_outbox |= outbox_file.is_damage(error)
                self._set_trouble(
                    "publish" if isinstance(error, RedisError) else step,
                    f"Events wait in the outbox: {error}",
                )
            if last_round:
                return
            self._wake.wait(POLL_S)

    def _publish(self) -> None:
        self._read_clock()
        if self._needs_new_outbox or self.outbox.is_deleted:
            self._replace_outbox()
        self._positions |= self.drain(self._in_memory)
        self._positions |= self.drain(self.outbox)

    def _replace_outbox(self) -> None:
        """Moves to a new outbox. If none can be opened, as on a full disk, we keep the old one."""
        try:
            fresh = Outbox.claim(self._folder)
        except (OSError, OutboxError) as error:
            self._set_trouble("open", _in_memory_alarm(str(error)))
            return
        old, self.outbox, self._needs_new_outbox = self.outbox, fresh, False
        self._set_trouble("open", None)
        with closing(old):
            fresh.take_over(old, self._positions)

    def _read_clock(self) -> CheckedTime:
        self.latest = now = self._clock.now()
        self._last_doubted = now if now.doubt else self._last_doubted
        return now

    def _sweep_all(self) -> None:
        self.tidy(self._in_memory)
        self.tidy(self.outbox)
        self.outbox.reserve_room()
        self.sweep(self._folder)

    def _set_trouble(self, step: str, trouble: str | None) -> None:
        """Notes that a step fails, or for None that it works. Only a change is logged."""
        if trouble:
            if step not in self.troubles:
                log.error("%s", trouble)
            self.troubles[step] = trouble
        elif self.troubles.pop(step, None) and step == "publish":
            log.info("Events are being published again.")


def _in_memory_alarm(cause: str) -> str:
    return (
        f"Events stay in memory: {cause.rstrip('.')}. A restart may lose those that are not yet "
        "published. Check that the data folder is writable, and that its disk is not full."
    )
