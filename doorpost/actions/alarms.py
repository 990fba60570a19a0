"""All current alarms: those about this host and its stores, and those that Redis tells of."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from redis import RedisError

from common.alarm import Alarm
from common.errors import DoorpostError, cause_of
from doorpost.actions import backup_schedule, rules, unfinished
from doorpost.actions.worker_alarms import worker_alarms
from doorpost.installation import Installation
from doorpost.site_settings import wording
from doorpost.stores import health, joint_changes
from events.consumer_groups import CAPPED, RECORDER, group_lags_s
from events.publishing.outbox import Undated, undated_in
from events.publishing.outbox_file import damaged_outboxes
from records import retention
from records.database.backend import DatabaseError
from stream.worker.status import WorkerStatus

KINDS = ("backup", "clock", "database", "disk", "job", "outbox", "redis", "settings", "unfinished")
"""Those that a host can find by itself, and so shows in its metrics."""

STORE_ERRORS = (DatabaseError, DoorpostError, RedisError)
MAX_LAG_S = 60
MIN_FREE_BYTES = 50_000_000
REDIS_AWAY = "Redis cannot be used"
AWAY = {
    "redis": (
        REDIS_AWAY,
        "It holds the enrolled people. Until it is back, events wait, and the cameras' alarms "
        "cannot be seen.",
    ),
    "database": ("The database cannot be used", "Until it is back, events wait."),
}
SETTING_PAGES = {
    "cameras": "cameras",
    **{table: f"settings/{table}" for table in ("backups", "pay", "scenes", "sites")},
    **dict.fromkeys(("shifts", "rotas", "leave_types"), "settings/shifts"),
}
ASK_DOCTOR = "To find the cause, run `doorpost doctor` on that computer, and see Doorpost's log."

FAILING_JOB = "doorpost:alarm:job"
GIVEN_UP = "doorpost:alarm:given-up"
REJECTED = "doorpost:alarm:rejected"
FOR_A_DAY = "This alarm ends a day after the last time."
NOTED = {
    FAILING_JOB: ("job", ASK_DOCTOR),
    CAPPED: (
        "events",
        "Fetch what it missed from the API, and raise records.stream_cap in doorpost.toml. "
        f"{FOR_A_DAY}",
    ),
    GIVEN_UP: (
        "events",
        f"Doorpost's log says why. Mend the receiver, and fetch them from the API. {FOR_A_DAY}",
    ),
    REJECTED: (
        "events",
        "Find the program that writes to Doorpost's stream in Redis, and stop it. What it wrote is "
        f"in the database's table rejects. {FOR_A_DAY}",
    ),
}
"""The keys in which a service notes a problem for all to see, each with its kind and cure."""


def all_alarms(
    host: Installation, workers: Sequence[WorkerStatus], of_host: Sequence[Alarm]
) -> list[Alarm]:
    """Adds to `of_host`, the result of `host_alarms`, all that needs Redis to be known."""
    found = [
        *of_host,
        *worker_alarms(workers, host.settings.usable_cameras(), host.active_manifest().model_id),
    ]
    said = set(map(str, found))
    found += [
        Alarm.of_message(kind, f"Worker {worker.name}: {text}", ASK_DOCTOR)
        for worker in workers
        for kind, text in worker.alarms.items()
        if text not in said
    ]
    found += _lagging_readers(host)
    noted: Any = host.redis.mget(NOTED)
    found += [
        noted_alarm(key, text.decode()) for key, text in zip(NOTED, noted, strict=True) if text
    ]
    return list(dict.fromkeys(found))


def noted_alarm(key: str, problem: str) -> Alarm:
    kind, cure = NOTED[key]
    return Alarm(kind, problem, cure)


def host_alarms(host: Installation, *, thorough: bool = False) -> list[Alarm]:
    """This host's alarms. It also works while Redis or the database is down.

    With `thorough`, it reads a small store from end to end, to find damage.
    """
    redis_answers = False
    with suppress(*STORE_ERRORS):
        restoring, redis_answers = joint_changes.is_restoring(host), True
        if restoring and joint_changes.is_under_way(host, "restore"):
            cure = "Nothing can be changed until it has ended."
            return [Alarm("unfinished", "A restore is under way.", cure)]
    stores = {store: _check_store(host, store, thorough) for store in health.STORE_NAMES}
    found = list(stores.values())
    uses_database = not stores["database"] and host.database_marker.exists
    with suppress(*STORE_ERRORS):
        if uses_database:
            with host.database.connect() as connection:
                retention.compare_clock(connection, host.clock)
    found.append(next(_clock_alarms(host), None))
    with suppress(*STORE_ERRORS):
        if redis_answers:
            found.append(backup_schedule.alarm(host))
            kinds = unfinished.abandoned(host, ask_database=uses_database)
            found += [Alarm.of_message("unfinished", unfinished.alarm(k), "") for k in kinds]
    found += [full_disk(host), _damaged_outboxes(host), *_unusable_settings(host)]
    return [alarm for alarm in found if alarm]


def store_alarm(store: health.Store, error: Exception) -> Alarm:
    """For one of STORE_ERRORS."""
    if isinstance(error, DoorpostError):
        return Alarm.of_message(store, str(error), ASK_DOCTOR)
    problem, effect = AWAY[store]
    cure = "Check that it runs, and that its disk has room. `doorpost doctor` says more."
    return Alarm(store, f"{problem}: {cause_of(error)}.", f"{effect} {cure}")


def full_disk(host: Installation) -> Alarm | None:
    if shutil.disk_usage(folder := host.settings.data_dir).free < MIN_FREE_BYTES:
        return Alarm(
            "disk",
            f"The disk of {folder} is full, or nearly.",
            "Free some space. If daily backups are kept there, delete old ones.",
        )
    return None


def undated_events(host: Installation) -> list[Undated]:
    """The events from earlier boots of this host that ended before the clock was set."""
    known = host.clock.boots_s()
    return [each for each in undated_in(host.outbox_dir) if each.first.boot not in known]


def _check_store(host: Installation, store: health.Store, thorough: bool) -> Alarm | None:
    try:
        fault = health.find_damage(host, store, thorough=False)
        if thorough and not fault and health.is_small(host, store):
            fault = health.find_damage(host, store)
    except STORE_ERRORS as error:
        return store_alarm(store, error)
    return Alarm.of_message(store, fault, ASK_DOCTOR) if fault else None


def _clock_alarms(host: Installation) -> Iterator[Alarm]:
    if doubt := host.clock.now().alarm:
        yield Alarm.of_message("clock", doubt, ASK_DOCTOR)
    for each in undated_events(host):
        shown = datetime.fromtimestamp(each.first.unix_s, UTC).isoformat(" ", "minutes")
        yield Alarm(
            "clock",
            f"{each.events} events may have a wrong time, as the host was restarted while its "
            "clock was in doubt.",
            f"The first came {each.first.uptime_s / 60:.0f} minutes after it was switched on, at "
            f"{shown} by that clock. Give its true time with `doorpost clock date TIME`.",
        )


def _damaged_outboxes(host: Installation) -> Alarm | None:
    if damaged := ", ".join(map(str, damaged_outboxes(host.outbox_dir))):
        return Alarm(
            "outbox",
            "A file in which events wait to be sent was damaged, and some may be lost.",
            f"What could be read has been saved. Delete {damaged}.",
        )
    return None


def _unusable_settings(host: Installation) -> Iterator[Alarm]:
    for name, fault in sorted(host.settings_faults.items()):
        problem = wording.sentence(f"{wording.title(name)} cannot be used")
        yield Alarm(
            "settings", problem, fault, SETTING_PAGES.get(name.partition(".")[0], "settings")
        )


def missing_file(host: Installation) -> list[Alarm]:
    """For a service. A command may well run in another folder."""
    with suppress(*STORE_ERRORS):
        if rules.lacks_usual_file(host):
            return [Alarm.of_message("settings", rules.FILE_MISSING, "")]
    return []


def _lagging_readers(host: Installation) -> Iterator[Alarm]:
    for name, lag_s in group_lags_s(host.redis).items():
        if lag_s > MAX_LAG_S:
            yield Alarm(
                "events",
                f"Events have waited {lag_s:.0f} s for their reader {name}.",
                "Attendance is behind until it has caught up. Check that the database works, and "
                "that `doorpost run` or `doorpost serve` runs."
                if name == RECORDER
                else "Check that the webhook, MQTT broker or program behind it works.",
            )
