"""Alarms about this host, its stores and all workers. Each says what is wrong and what to do."""

import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from redis import RedisError

from common.errors import DoorpostError, cause_of
from doorpost.actions import unfinished
from doorpost.installation import Installation
from doorpost.stores import health, joint_changes
from events.consumer_groups import CAPPED, group_lags_s
from events.publishing.outbox import Undated, undated_in
from events.publishing.outbox_file import damaged_outboxes
from gallery.search.replica import ReplicaState
from records import retention
from records.database.backend import DatabaseError
from stream.worker.status import WorkerStatus

KINDS = ("clock", "database", "disk", "job", "outbox", "redis", "unfinished")
STORE_ERRORS = (DatabaseError, DoorpostError, RedisError)
FAILING_JOB = "doorpost:alarm:job"
MAX_CLOCK_SKEW_S = 1
MAX_LAG_S = 60
MAX_NAMED = 5
MIN_FREE_BYTES = 50_000_000
NOT_READY = {
    ReplicaState.LOADING: "is still loading the gallery of enrolled people",
    ReplicaState.VANISHED: "finds that the gallery has vanished from Redis. Restore a backup",
    ReplicaState.OTHER_MODEL: "recognises nobody until it has loaded the new model",
}


def all_alarms(
    host: Installation, workers: Sequence[WorkerStatus], *, thorough: bool = False
) -> list[str]:
    found = worker_alarms(workers, host.settings.cameras, host.active_manifest().model_id)
    found += host_alarms(host, thorough=thorough).values()
    found += [
        f"Worker {worker.name}: {text}"
        for worker in workers
        for text in worker.alarms.values()
        if text not in found
    ]
    for name, lag_s in group_lags_s(host.redis).items():
        if lag_s > MAX_LAG_S:
            found.append(
                f"Events have waited {lag_s:.0f} s for their reader {name}. Check that the "
                "database, webhook or program behind it works."
            )
    noted: Any = host.redis.mget(CAPPED, FAILING_JOB)
    return found + [text.decode() for text in noted if text]


def host_alarms(host: Installation, *, thorough: bool = False) -> dict[str, str]:
    """This host's alarms, by kind. It also works while Redis or the database is down.

    With `thorough`, it reads a small store from end to end, to find damage.
    """
    redis_answers = False
    with suppress(*STORE_ERRORS):
        restoring, redis_answers = joint_changes.is_restoring(host), True
        if restoring and joint_changes.is_under_way(host, "restore"):
            return {"unfinished": "A restore is under way."}
    found: dict[str, str | None] = {
        store: _store_alarm(host, store, thorough) for store in health.STORE_NAMES
    }
    uses_database = not found["database"] and host.database_marker.exists
    with suppress(*STORE_ERRORS):
        if uses_database:
            with host.database.connect() as connection:
                retention.compare_clock(connection, host.clock)
    found["clock"] = host.clock.now().alarm or next(_undated_alarms(host), None)
    with suppress(*STORE_ERRORS):
        if redis_answers:
            kinds = unfinished.abandoned(host, ask_database=uses_database)
            found["unfinished"] = " ".join(map(unfinished.alarm, kinds))
    found["disk"] = full_disk(host)
    if damaged := ", ".join(map(str, damaged_outboxes(host.outbox_dir))):
        found["outbox"] = (
            "A file in which events wait to be sent was damaged, and some may be lost. What could "
            f"be read has been saved. Delete {damaged}."
        )
    return {kind: text for kind, text in found.items() if text}


def full_disk(host: Installation) -> str | None:
    if shutil.disk_usage(folder := host.settings.data_dir).free < MIN_FREE_BYTES:
        return f"The disk of {folder} is full, or nearly. Free some space."
    return None


def undated_events(host: Installation) -> list[Undated]:
    """The events from earlier boots of this host that ended before the clock was set."""
    known = host.clock.boots_s()
    return [each for each in undated_in(host.outbox_dir) if each.first.boot not in known]


def _store_alarm(host: Installation, store: health.Store, thorough: bool) -> str | None:
    try:
        fault = health.find_damage(host, store, thorough=False)
        if thorough and not fault and health.is_small(host, store):
            return health.find_damage(host, store)
        return fault
    except (DatabaseError, RedisError) as error:
        name = "Redis" if store == "redis" else "The database"
        return f"{name} cannot be used: {cause_of(error)}. Events wait until it can."
    except STORE_ERRORS as error:
        return str(error)


def _undated_alarms(host: Installation) -> Iterator[str]:
    for each in undated_events(host):
        shown = datetime.fromtimestamp(each.first.unix_s, UTC).isoformat(" ", "minutes")
        yield (
            f"{each.events} events may have a wrong time, as the host was restarted while its "
            f"clock was in doubt. The first came {each.first.uptime_s / 60:.0f} minutes after it "
            f"was switched on, at {shown} by that clock. Give its true time with "
            "`doorpost clock date TIME`."
        )


def worker_alarms(
    workers: Sequence[WorkerStatus], cameras: Iterable[str], model_id: str
) -> list[str]:
    """`cameras` names the cameras that some worker should be watching."""
    found = [f"Worker {each.name} {NOT_READY[each.gallery]}." for each in workers if not each.ready]
    if behind := [worker.name for worker in workers if worker.model != model_id]:
        found.append(
            f"These workers have not loaded the model {model_id} yet: {_listed(behind)}. "
            "If that lasts, see their logs."
        )
    watched = {camera.name for worker in workers for camera in worker.cameras}
    if workers and (unwatched := set(cameras) - watched):
        found.append(
            f"No worker watches {_listed(unwatched)}, so people who pass there are missed. "
            "Start a worker that has these cameras in its settings."
        )
    if slow := {c.name for worker in workers for c in worker.cameras if not c.keeping_up}:
        found.append(
            f"Overload: Doorpost cannot keep up with {_listed(slow)}, so people who pass there "
            "may be missed. Give it more processor cores, or add a host."
        )
    if empty := {c.site for worker in workers for c in worker.cameras if not c.templates}:
        found.append(f"Nobody is enrolled at the site {_listed(empty)}, so every face is unknown.")

    one_per_host = {worker.host: worker for worker in workers}.values()
    for worker in one_per_host:
        if abs(ahead_s := worker.clock_ahead_s) > MAX_CLOCK_SKEW_S:
            side = "ahead of" if ahead_s > 0 else "behind"
            found.append(
                f"The clock of {worker.host} is {abs(ahead_s):.1f} s {side} Redis's, "
                "so its events have wrong times and may repeat. Set up NTP."
            )
    found += _differing_settings(one_per_host)
    return found


def _differing_settings(workers: Iterable[WorkerStatus]) -> Iterator[str]:
    """Compares each host's settings with those that most hosts have."""
    hosts_with: dict[frozenset[tuple[str, str]], list[str]] = defaultdict(list)
    for worker in workers:
        hosts_with[frozenset(worker.settings.items())].append(worker.host)
    usual = max(hosts_with, key=lambda settings: len(hosts_with[settings]), default=frozenset())
    for settings, names in hosts_with.items():
        if keys := {key for key, _ in settings ^ usual}:
            yield (
                f"The settings of {_listed(names)} differ from those of "
                f"{_listed(hosts_with[usual])} in {_listed(keys)}."
            )


def _listed(names: Iterable[str]) -> str:
    ordered = sorted(names)
    more = f" and {len(ordered) - MAX_NAMED} more" if len(ordered) > MAX_NAMED else ""
    return ", ".join(ordered[:MAX_NAMED]) + more
