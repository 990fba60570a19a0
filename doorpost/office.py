"""The work behind the cameras: the recorder, housekeeping and the sinks, each on its own thread."""

import logging
import threading
import time
from collections.abc import Callable

import sqlalchemy as sql

from doorpost import erasure
from doorpost.installation import Installation
from doorpost.sinks import Sinks
from events.groups import CAPPED, RECORDER, Group, group_lags_s, oldest_unread_ms
from events.schema import ATTENDANCE, STREAM
from records import erased, punches, retention, tables
from records.database import now_ms

CATCH_UP_S = 2
TRIM_S = 30
EXPIRE_S = 3600
RETRY_S = 2
STOP_S = 1
CAPPED_ALARM_S = 86_400
SCRUB_S = 86_400

log = logging.getLogger(__name__)


class Office:
    """Several may run on one Redis and one database."""

    def __init__(self, host: Installation) -> None:
        self._host = host
        self._recorder = host.recorder()
        self._stopping = threading.Event()
        self.sinks = Sinks(host.redis)
        self._recording: threading.Thread | None = None
        self._caught_up_s = self._trimmed_s = float("-inf")
        self._scrubbed_s = time.monotonic()
        self.rejects, self.capped = 0, False
        self.lags_s: dict[str, float] = {}

    def start(self) -> None:
        Group(self._host.redis, STREAM, RECORDER).create("0")
        self._recording = self._repeat("The recorder", self._record, 0)
        self._repeat("The attendance feed", self._feed, CATCH_UP_S)
        self._repeat("Monitoring", self._measure, CATCH_UP_S)
        self._repeat("Housekeeping", self._expire, EXPIRE_S)

    def close(self) -> None:
        deadline_s = time.monotonic() + STOP_S
        self._stopping.set()
        self.sinks.close()
        if self._recording:
            self._recording.join(deadline_s - time.monotonic())

    def _repeat(self, name: str, job: Callable[[], None], every_s: float) -> threading.Thread:
        def run() -> None:
            failing = False
            while not self._stopping.is_set():
                try:
                    job()
                    failing = False
                except Exception as error:  # noqa: BLE001
                    if not failing:
                        log.error(
                            "%s fails, and goes on trying: %s", name, str(error).partition("\n")[0]
                        )
                    failing = True
                self._stopping.wait(RETRY_S if failing else every_s)

        thread = threading.Thread(target=run, name=name, daemon=True)
        thread.start()
        return thread

    def _record(self) -> None:
        if time.monotonic() - self._caught_up_s > CATCH_UP_S:
            self._recorder.catch_up()
            with self._host.database.begin() as connection:
                erased.spread(connection, self._host.redis)
                self.rejects = (
                    connection.scalar(sql.select(sql.func.count()).select_from(tables.rejects)) or 0
                )
            self._caught_up_s = time.monotonic()
        if time.monotonic() - self._trimmed_s > TRIM_S:
            self._trim()
        self._recorder.record(wait=True)
        if self._stopping.is_set():
            self._recorder.catch_up()

    def _measure(self) -> None:
        """Apart from the recorder, whose stall it must show, and from HTTP, which must not wait."""
        self.lags_s = group_lags_s(self._host.redis)
        self.capped = bool(self._host.redis.exists(CAPPED))

    def _trim(self) -> None:
        self._trimmed_s = time.monotonic()
        if losers := retention.trim_redis(self._host.redis, self._host.settings.records, now_ms()):
            alarm = f"The stream is at its cap, and {', '.join(losers)} lost events unread."
            log.error("%s", alarm)
            self._host.redis.set(CAPPED, alarm, ex=CAPPED_ALARM_S)

    def _feed(self) -> None:
        host = self._host
        with host.database.connect() as connection:
            if not oldest_unread_ms(host.redis, ATTENDANCE):  # no group reads it
                connection.execute(tables.touched.delete())
            while punches.tell(
                connection, host.redis, self._host.settings.rules(), host.store.person, now_ms()
            ):
                connection.commit()
            connection.commit()

    def _expire(self) -> None:
        host, settings = self._host, self._host.settings.records
        with host.database.begin() as connection:
            retention.expire_rows(connection, settings, now_ms())
        overdue = retention.overdue(host.store.permits(), settings, now_ms())
        due = [person for person in map(host.store.person, overdue) if person and person.photo_ids]
        for person in due:
            erasure.retire(host, person.person_id)
        if due:
            log.info("Retired %d people whose validity had ended.", len(due))
        # Trimmed events and expired views would otherwise stay in the embedded Redis's file.
        if due or time.monotonic() - self._scrubbed_s > SCRUB_S:
            host.scrub()
            self._scrubbed_s = time.monotonic()
