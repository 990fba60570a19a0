"""The service's background jobs: the recorder, the attendance feed, housekeeping and checks."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from redis import RedisError

from common.alarm import Alarm
from common.errors import DamagedStoreError
from common.times import DAY_S, HOUR_S, now_ms
from doorpost.actions import alarms, erasure, learning, roster_steps, stored_backups, unfinished
from doorpost.actions.rules import current_rules
from doorpost.installation import SERVICE, Installation
from doorpost.runtime.housekeeping import Housekeeping
from doorpost.runtime.job_runner import JobRunner
from doorpost.runtime.sinks import Sinks
from doorpost.stores import health, joint_changes
from events.consumer_groups import CAPPED, RECORDER, ConsumerGroup, group_lags_s, oldest_unread_ms
from events.publishing.publisher import SWEEP_S, OutboxSender
from events.schema import ATTENDANCE, STREAM
from records import erased_people
from records.attendance import feed
from records.database.backend import DatabaseAwayError, is_outdated
from records.event_queries import count_rejects
from records.recorder import Recorder

CATCH_UP_S = 2
TRIM_S = 30
DUE_S = 10
STOP_S = 1
FINISH_RETRY_S = 15
SILENT_S = 30
MIN_CHECK_S = 10
SETTLING_S = 600
"""Jobs that read all of a large database leave a service this long to get going."""

CHECK_PAUSE = 500
"""After checking a store, the job pauses for this many times as long as the check took."""

FROZEN = Alarm("database", "The database does not answer.", alarms.ASK_DOCTOR)

log = logging.getLogger(__name__)


class BackgroundJobs:
    """Runs each job on a thread of its own, and the sinks beside them.

    Several hosts may run these on one Redis and one database. Both may be down at the start.
    """

    def __init__(self, host: Installation) -> None:
        self._host = host
        host.unprepared_database  # noqa: B018 (a mistyped address fails here)
        self._runner = JobRunner(unlogged=(RedisError, DatabaseAwayError, DamagedStoreError))
        self._housekeeping = Housekeeping(host)
        self._recorder: Recorder | None = None
        self._recording: threading.Thread | None = None
        self._caught_up_s = self._trimmed_s = self._renewed_s = float("-inf")
        self.sinks = Sinks(host.redis)
        self.rejects, self.capped = 0, False
        self.lags_s: dict[str, float] = {}
        self._has_counted_rejects = False
        self._given_up: dict[str, int] = {}
        self._alarms: list[Alarm] = []
        self._alarms_updated_s = time.monotonic()
        self._settled_s = time.monotonic() + SETTLING_S
        self._is_upgrading = False

    @property
    def host_alarms(self) -> list[Alarm]:
        """The latest alarms. If their check stalls, the database must be frozen."""
        if not self._is_upgrading and time.monotonic() - self._alarms_updated_s > SILENT_S:
            return [FROZEN, *self._alarms]
        return self._alarms

    @property
    def alarms(self) -> dict[str, str]:
        """The text of one alarm of each kind that stands."""
        return {alarm.kind: str(alarm) for alarm in self.host_alarms}

    def start(self) -> None:
        self._recording = self.repeat("The recorder", self._record)
        self.repeat("The attendance feed", self._update_feed)
        self.repeat("Housekeeping", lambda: HOUR_S if self._housekeeping.expire() else CATCH_UP_S)
        self.repeat("Wiping expired rows", self._wipe)
        self.repeat("Making the changes that have waited", self._apply_due)
        self.repeat("The search for erased people", self._erase_again)
        self.repeat("Deleting learnt templates", self._forget_learnt)
        self.repeat("The check of the gallery", lambda: self._check_store("redis"))
        self.repeat("The check of the database", lambda: self._check_store("database"))
        self.repeat("Publishing what workers have left", self._sweep)
        self.repeat("The daily backup", self._back_up)
        self._runner.repeat("Finishing what was cut short", self._finish_changes, FINISH_RETRY_S)
        self._runner.repeat("Monitoring", self._update_metrics)
        self._runner.repeat("The check for alarms", self._update_alarms)

    def repeat(self, name: str, job: Callable[[], float]) -> threading.Thread:
        """Repeats a job, which pauses while a restore runs."""
        return self._runner.repeat(
            name, lambda: CATCH_UP_S if joint_changes.is_restoring(self._host) else job()
        )

    def close(self) -> None:
        deadline_s = time.monotonic() + STOP_S
        self._runner.stopping.set()
        self.sinks.close()
        if self._recording:
            self._recording.join(deadline_s - time.monotonic())

    def _record(self) -> float:
        host, now_s = self._host, time.monotonic()
        if self._recorder is None or now_s - self._renewed_s > HOUR_S:
            # The group comes first, as it keeps events in the stream while SQL is down.
            ConsumerGroup(host.redis, STREAM, RECORDER).create("0")
            # A new recorder copies all coverage again, which a restored database may lack.
            self._recorder, self._renewed_s = host.recorder(), now_s
        if now_s - self._caught_up_s > CATCH_UP_S:
            self._recorder.catch_up()
            with host.database.begin() as connection:
                erased_people.sync_tombstones(connection, host.redis)
                rejects = count_rejects(connection)
            if self._has_counted_rejects and rejects > self.rejects:
                problem = "Doorpost has set aside events that it cannot read."
                host.redis.set(alarms.REJECTED, problem, ex=DAY_S)
            self.rejects, self._has_counted_rejects = rejects, True
            self._caught_up_s = time.monotonic()
        if now_s - self._trimmed_s > TRIM_S:
            self._trimmed_s = now_s
            self._housekeeping.trim_streams()
        self._recorder.record(wait=True)
        if self._runner.stopping.is_set():
            self._recorder.catch_up()
        return 0

    def _update_metrics(self) -> float:
        """Reads the figures for /metrics, which must not wait for the recorder or for Redis."""
        self.lags_s = group_lags_s(self._host.redis)
        self.capped = bool(self._host.redis.exists(CAPPED))
        self._host.update_gallery_marker()
        given_up = {name: each.given_up for name, each in self.sinks.deliveries.items()}
        if names := [name for name in given_up if given_up[name] > self._given_up.get(name, 0)]:
            problem = f"The receiver {', '.join(names)} refused events, and has missed them."
            self._host.redis.set(alarms.GIVEN_UP, problem, ex=DAY_S)
        self._given_up = given_up
        return CATCH_UP_S

    def _update_alarms(self) -> float:
        host = self._host
        with suppress(*alarms.STORE_ERRORS):  # the store's alarm follows
            self._await_upgrade()
        found = alarms.host_alarms(host) + alarms.missing_file(host)
        if self._runner.stopping.is_set():
            return 0  # its connections are being closed
        if any(alarm.kind in health.STORE_NAMES for alarm in found):
            self._runner.forget_failures()  # the store's alarm gives their cause
        elif failure := self._runner.lasting_failure():
            found.append(alarms.noted_alarm(alarms.FAILING_JOB, failure))
            with suppress(RedisError):
                host.redis.set(alarms.FAILING_JOB, failure, ex=3 * CATCH_UP_S)
        known = {alarm.kind for alarm in self._alarms}
        for alarm in found:
            if alarm.kind not in known:
                log.error("%s", alarm)
        self._alarms, self._alarms_updated_s = found, time.monotonic()
        return CATCH_UP_S

    def _await_upgrade(self) -> None:
        """A migration may take minutes, and is no sign of a frozen database."""
        if is_outdated(self._host.unprepared_database):
            self._is_upgrading = True
            try:
                self._host.prepare_database()
            finally:
                self._alarms_updated_s, self._is_upgrading = time.monotonic(), False

    def _update_feed(self) -> float:
        host = self._host
        rules = current_rules(host)  # which also dates an edit as soon as it is loaded
        with host.database.connect() as connection:
            # A sink on this host may not have made its consumer group yet.
            has_sink = any(
                each.subscription.stream == ATTENDANCE for each in self.sinks.deliveries.values()
            )
            if not has_sink and not oldest_unread_ms(host.redis, ATTENDANCE):
                feed.discard_changes(connection)
            while feed.publish_changes(
                connection, host.redis, rules, host.gallery.person, now_ms()
            ):
                connection.commit()
            connection.commit()
        return CATCH_UP_S

    def _finish_changes(self) -> float:
        """Finishes interrupted changes. One that keeps failing does not hold up the others."""
        try:
            kinds = unfinished.abandoned(self._host, ask_database=True)
        except alarms.STORE_ERRORS:
            return CATCH_UP_S  # the store has an alarm of its own
        failure = None
        for kind in kinds[:1] if "restore" in kinds else kinds:
            try:
                unfinished.finish(self._host, kind)
            except Exception as error:  # noqa: BLE001
                failure = failure or error
            else:
                self._host.audit(SERVICE, "dealt with what was cut short", None, kind)
                log.info("%s was cut short, and has been dealt with.", joint_changes.NAMES[kind])
        if failure:
            raise failure
        return CATCH_UP_S

    def _wipe(self) -> float:
        if (delay_s := self._settled_s - time.monotonic()) > 0:
            return delay_s
        return DAY_S if self._housekeeping.wipe() else HOUR_S

    def _apply_due(self) -> float:
        roster_steps.apply_due(self._host)
        return DUE_S

    def _back_up(self) -> float:
        stored_backups.make_if_due(self._host)
        return CATCH_UP_S

    def _erase_again(self) -> float:
        if erasure.erased_but_stored(self._host):
            erasure.finish(self._host)
        return HOUR_S

    def _forget_learnt(self) -> float:
        learning.forget_if_off(self._host)
        return CATCH_UP_S

    def _check_store(self, store: health.Store) -> float:
        started_s = time.monotonic()
        delay_s = self._settled_s - started_s
        if store == "database" and delay_s > 0 and not health.is_small(self._host, store):
            return delay_s
        health.find_damage(self._host, store)
        return min(max(CHECK_PAUSE * (time.monotonic() - started_s), MIN_CHECK_S), 24 * HOUR_S)

    def _sweep(self) -> float:
        """Publishes what stopped workers have left, even if none runs on this host any more."""
        OutboxSender(self._host.redis, self._host.clock).sweep(self._host.outbox_dir)
        return SWEEP_S
