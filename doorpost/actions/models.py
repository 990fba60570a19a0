"""Swapping the gallery's model while the cameras run, and rolling it back."""

from collections.abc import Callable

from common.errors import ServiceError
from doorpost.actions import pack_verdict, swap_progress
from doorpost.actions.pack_verdict import Figures, Verdict
from doorpost.actions.swap_progress import Progress, Tracker
from doorpost.installation import SERVICE, Installation
from doorpost.stores import joint_changes
from engine.loading import Engine
from gallery.head import Model
from gallery.models.swap import Swap
from stream.worker.status import wait_for_workers

ROLLED_BACK = "doorpost:swap-rolled-back"
"""The model that the latest rollback left, until the next swap."""
WORKERS_WAIT_S = 60

OnProgress = Callable[[int, int], None]
"""Gets the number of people re-embedded so far, and their total."""


def swap_to(
    host: Installation,
    actor: str,
    new: Engine,
    *,
    force: bool,
    on_started: Callable[[Progress], None] = lambda _: None,
    on_compared: Callable[[Figures], None] = lambda _: None,
    on_progress: OnProgress = lambda *_: None,
) -> None:
    """Returns once the gallery uses the new pack. Workers switch a moment later."""
    new.pack.require_calibration()
    name = new.pack.manifest.name
    with (
        joint_changes.lock(host, "swap"),
        swap_progress.tracked(host, name, "comparing") as tracker,
        host.swap.on_all_cores() as swap,
    ):
        on_started(tracker.started)
        old = pack_verdict.active_engine(host, force=force)
        verdict = pack_verdict.for_swap(host, swap, old, new)
        if old:
            on_compared(verdict.figures)
        _heed(verdict, name, force)
        with host.audited(actor, "began a swap", detail=new.model_id):
            swap.begin(old, new, tracker.stop_if_cancelled)
        host.redis.delete(ROLLED_BACK)
        _complete(host, swap, actor, new, tracker, on_progress)


def finish(host: Installation) -> None:
    """Finishes a swap that was interrupted. Its candidate has passed the comparison already."""
    with joint_changes.lock(host, "swap"):
        if (head := host.gallery.head()) and head.candidate:
            with (
                swap_progress.tracked(host, head.candidate.pack, "embedding") as tracker,
                host.swap.on_all_cores() as swap,
            ):
                new = host.engine_of(head.candidate)
                _complete(host, swap, SERVICE, new, tracker, lambda *_: None)


def roll_back(host: Installation, actor: str, to: str | None = None) -> str:
    """Ends a running swap, or else goes back to the previous pack. Returns the model's id.

    `to` names the pack or model that is to be live afterwards, so that repeating it does nothing.
    """
    host.require_database()
    latest, before = swap_progress.latest(host), host.gallery.head()
    running = latest if latest and latest.is_unfinished else None
    if before is None:
        if not running:
            raise ServiceError("There is no previous model to go back to.")
        swap_progress.cancel(host)
        return host.active_manifest().model_id
    target = host.swap.rollback_target(before, to or (running.replaces if running else None))
    if running:
        swap_progress.cancel(host)
    else:
        swap_progress.forget(host)
    if running or before.candidate or target != before.active:
        after = host.swap.roll_back(target.model_id)
        if after.previous and target != before.active:
            host.redis.set(ROLLED_BACK, after.previous.model_id)
        host.audit(actor, "rolled back", None, target.model_id)
    return target.model_id


def way_back(host: Installation) -> Model | None:
    """The previous model, unless returning to it would undo a rollback."""
    head = host.gallery.head()
    previous = head.previous if head else None
    was_left = previous and host.redis.get(ROLLED_BACK) == previous.model_id.encode()
    return None if was_left else previous


def lagging_workers(host: Installation, model_id: str) -> list[str]:
    """Waits for the workers to switch to the model, and returns those that have not."""
    return wait_for_workers(host.redis, lambda worker: worker.model != model_id, WORKERS_WAIT_S)


def _heed(verdict: Verdict, name: str, force: bool) -> None:
    if verdict.objection and not (force and verdict.is_forcible):
        hint = " On the command line, --force swaps all the same." if verdict.is_forcible else ""
        raise ServiceError(f"The pack {name} is refused: {verdict.objection}.{hint}")


def _complete(
    host: Installation,
    swap: Swap,
    actor: str,
    new: Engine,
    tracker: Tracker,
    on_progress: OnProgress,
) -> None:
    model = Model.of(new.pack.manifest)
    while missing := swap.missing(model):
        tracker.embedded(done := 0, len(missing))
        for count in swap.reembed(new, missing):
            tracker.embedded(done := done + count, len(missing))
            on_progress(done, len(missing))
    with host.audited(actor, "swapped the model", detail=new.model_id):
        swap.finish(model)
