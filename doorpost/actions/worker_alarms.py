"""Alarms about workers and cameras, worked out from what the workers say of themselves. No I/O."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from common.alarm import Alarm
from gallery.search.replica import ReplicaState
from stream.worker.status import CONNECTING, WorkerStatus

CAMERA = "camera"
MAX_CLOCK_SKEW_S = 1
MAX_GALLERY_LAG_S = 30
MAX_NAMED = 5
MISSED = "so people who pass there are missed"
IF_IT_LASTS = "This should end within minutes. If it lasts, see Doorpost's log on that computer."
NOT_READY = {
    ReplicaState.LOADING: ("is still loading the gallery of enrolled people", IF_IT_LASTS),
    ReplicaState.VANISHED: (
        "finds that the gallery has vanished from Redis",
        "Restore a backup: stop the workers, and run `doorpost restore BACKUP --yes --only redis`.",
    ),
    ReplicaState.OTHER_MODEL: ("recognises nobody until it has loaded the new model", IF_IT_LASTS),
}


def worker_alarms(
    workers: Sequence[WorkerStatus], cameras: Iterable[str], model_id: str
) -> list[Alarm]:
    """`cameras` names the cameras that some worker should be watching."""
    one_per_host = {worker.host: worker for worker in workers}.values()
    return [
        *_cameras_down(workers),
        *_missed_people(workers, cameras),
        *_behind(workers, model_id),
        *_skewed_clocks(one_per_host),
        *_differing_settings(one_per_host),
    ]


def _cameras_down(workers: Sequence[WorkerStatus]) -> Iterator[Alarm]:
    """A camera is not down while it first connects, or while another worker has its picture."""
    watched = [camera for worker in workers for camera in worker.cameras]
    up = {camera.name for camera in watched if camera.up}
    down = {each.name: each for each in watched if each.name not in up}
    for name, camera in sorted(down.items()):
        if camera.reason != CONNECTING:
            cure = camera.cure or "Check its power, its cable and its address."
            yield Alarm(CAMERA, f"The camera {name} is down: {camera.reason}.", cure, "cameras")


def _missed_people(workers: Sequence[WorkerStatus], cameras: Iterable[str]) -> Iterator[Alarm]:
    watched = [camera for worker in workers for camera in worker.cameras]
    if unwatched := set(cameras) - {camera.name for camera in watched}:
        yield Alarm(
            "worker" if workers else CAMERA,
            f"No worker watches {_listed(unwatched)}, {MISSED}.",
            "After a start or a new camera, this ends within a minute. If it lasts, see Doorpost's "
            "log, and check that `doorpost run` or `doorpost worker` runs with these cameras.",
            "cameras",
        )
    if slow := {camera.name for camera in watched if not camera.keeping_up}:
        yield Alarm(
            "worker",
            f"Overload: Doorpost cannot keep up with {_listed(slow)}, so people who pass there "
            "may be missed.",
            "Lower the frame rate or the picture's size in the camera's own settings, or give "
            "Doorpost more processor cores or another computer.",
            "cameras",
        )
    if empty := {camera.site for camera in watched if not camera.templates}:
        yield Alarm(
            "people",
            f"Nobody at the site {_listed(empty)} has a photo, so every face is unknown.",
            "Give its people photos, or add a person to it.",
            "people",
        )


def _behind(workers: Sequence[WorkerStatus], model_id: str) -> Iterator[Alarm]:
    for worker in workers:
        if not worker.ready:
            problem, cure = NOT_READY[worker.gallery]
            yield Alarm("worker", f"Worker {worker.name} {problem}.", cure)
        elif worker.gallery_lag_s > MAX_GALLERY_LAG_S:
            yield Alarm(
                "worker",
                f"Worker {worker.name} has not learnt of changes to people for "
                f"{worker.gallery_lag_s:.0f} s.",
                "Check its connection to Redis: run `doorpost doctor` on that computer.",
            )
    if behind := [worker.name for worker in workers if worker.model != model_id]:
        problem = f"These workers have not loaded the model {model_id} yet: {_listed(behind)}."
        yield Alarm("worker", problem, IF_IT_LASTS, "models")


def _skewed_clocks(workers: Iterable[WorkerStatus]) -> Iterator[Alarm]:
    for worker in workers:
        if abs(ahead_s := worker.clock_ahead_s) > MAX_CLOCK_SKEW_S:
            side = "ahead of" if ahead_s > 0 else "behind"
            yield Alarm(
                "clock",
                f"The clock of {worker.host} is {abs(ahead_s):.1f} s {side} Redis's, "
                "so its events have wrong times and may repeat.",
                "Let both computers take their time from the network (NTP).",
            )


def _differing_settings(workers: Iterable[WorkerStatus]) -> Iterator[Alarm]:
    """Compares each host's settings with those that most hosts have."""
    hosts_with: dict[frozenset[tuple[str, str]], list[str]] = defaultdict(list)
    for worker in workers:
        hosts_with[frozenset(worker.settings.items())].append(worker.host)
    usual = max(hosts_with, key=lambda settings: len(hosts_with[settings]), default=frozenset())
    for settings, names in hosts_with.items():
        if keys := {key for key, _ in settings ^ usual}:
            yield Alarm(
                "settings",
                f"The settings of {_listed(names)} differ from those of "
                f"{_listed(hosts_with[usual])} in {_listed(keys)}.",
                "Give each computer the same doorpost.toml, and restart Doorpost there.",
            )


def _listed(names: Iterable[str]) -> str:
    ordered = sorted(names)
    more = f" and {len(ordered) - MAX_NAMED} more" if len(ordered) > MAX_NAMED else ""
    return ", ".join(ordered[:MAX_NAMED]) + more
