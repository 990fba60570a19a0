"""What is amiss among the workers that share one Redis."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from doorpost.installation import Installation
from events.groups import CAPPED, group_lags_s
from events.outbox import DAMAGED
from stream.status import WorkerStatus

MAX_CLOCK_SKEW_S = 1
MAX_LAG_S = 60
MAX_NAMED = 5
RESTORE_CURE = "Stop the workers and run `doorpost restore BACKUP --yes`, or enrol again."


def all_alarms(host: Installation, workers: Sequence[WorkerStatus]) -> list[str]:
    found = alarms(workers, host.settings.cameras, host.active_manifest().model_id)
    if host.gallery_vanished():
        found.append(f"The gallery has vanished from Redis. {RESTORE_CURE}")
    for name, lag_s in group_lags_s(host.redis).items():
        if lag_s > MAX_LAG_S:
            found.append(f"The consumer group {name} is {lag_s:.0f} s behind.")
    capped: Any = host.redis.get(CAPPED)
    found += [capped.decode()] if capped else []
    for path in host.outbox_dir.glob(f"*{DAMAGED}"):
        found.append(
            f"{path} is a damaged outbox, and may hold unsent events. Delete it when done."
        )
    return found


def alarms(workers: Sequence[WorkerStatus], cameras: Iterable[str], model_id: str) -> list[str]:
    """`cameras` names those that should be watched."""
    found = [f"Worker {each.name}: gallery {each.gallery}." for each in workers if not each.ready]
    if behind := [worker.name for worker in workers if worker.model != model_id]:
        found.append(f"Not yet on the model {model_id}: {_some(behind)}. See their logs.")
    watched = {camera.name for worker in workers for camera in worker.cameras}
    if workers and (unwatched := set(cameras) - watched):
        found.append(f"No worker watches {_some(unwatched)}.")
    if slow := {c.name for worker in workers for c in worker.cameras if not c.keeping_up}:
        found.append(f"Overload: {_some(slow)} lose frames, and passers. Add cores or hosts.")
    if empty := {c.site for worker in workers for c in worker.cameras if not c.templates}:
        found.append(f"Nobody is enrolled at the site {_some(empty)}, so every face is unknown.")

    hosts = {worker.host: worker for worker in workers}.values()
    for host in hosts:
        if abs(host.clock_ahead_s) > MAX_CLOCK_SKEW_S:
            side = "ahead of" if host.clock_ahead_s > 0 else "behind"
            found.append(
                f"The clock of {host.host} is {abs(host.clock_ahead_s):.1f} s {side} Redis's, "
                "so its events have wrong times and may repeat. Set up NTP."
            )

    camps: dict[frozenset[tuple[str, str]], list[str]] = defaultdict(list)
    for host in hosts:
        camps[frozenset(host.settings.items())].append(host.host)
    usual = max(camps, key=lambda settings: len(camps[settings]), default=frozenset())
    for settings, names in camps.items():
        if keys := {key for key, _ in settings ^ usual}:
            found.append(
                f"The settings of {_some(names)} differ from those of {_some(camps[usual])} "
                f"in {_some(keys)}."
            )
    return found


def _some(names: Iterable[str]) -> str:
    ordered = sorted(names)
    more = f" and {len(ordered) - MAX_NAMED} more" if len(ordered) > MAX_NAMED else ""
    return ", ".join(ordered[:MAX_NAMED]) + more
