"""Swapping the gallery's model while the cameras run, and rolling it back."""

from collections.abc import Callable

from common.errors import ServiceError
from doorpost.installation import SERVICE, Installation
from doorpost.stores import joint_changes
from engine.errors import EngineError
from engine.loading import Engine
from gallery.head import Model
from gallery.models.comparison import PackResult
from gallery.models.swap import reason_to_refuse
from stream.worker.status import wait_for_workers

PROGRESS = "doorpost:swap-progress"
"""The key under which the console finds how far the latest swap has come."""
WORKERS_WAIT_S = 60

OnCompared = Callable[[PackResult, PackResult], None]
"""Gets the results of the active pack and of the new one."""
OnProgress = Callable[[int, int], None]
"""Gets the number of people re-embedded so far, and their total."""


def compare(host: Installation, new: Engine) -> tuple[PackResult, PackResult, str | None]:
    """Tries the active pack and a new one on the site's own photos. It changes nothing.

    Returns their results, and why a swap without `force` would be refused.
    """
    before, after = host.swap.compare(host.engine(), new, host.lowest_threshold)
    reason = reason_to_refuse(before, after, force=False) or _fixed_threshold(host, new)
    return before, after, reason


def swap_to(
    host: Installation,
    actor: str,
    new: Engine,
    *,
    force: bool,
    on_compared: OnCompared = lambda *_: None,
    on_progress: OnProgress = lambda *_: None,
) -> None:
    """Returns once the gallery uses the new pack. Workers switch a moment later."""
    new.pack.require_calibration()
    with joint_changes.lock(host, "swap"):
        old = _active_engine(host, force)
        _check(host, old, new, force, on_compared)
        with host.audited(actor, "began a swap", detail=new.model_id):
            host.swap.begin(old, new)
        _complete(host, actor, new, on_progress)


def finish(host: Installation) -> None:
    """Finishes a swap that was interrupted. Its candidate has passed the comparison already."""
    with joint_changes.lock(host, "swap"):
        if (head := host.gallery.head()) and head.candidate:
            _complete(host, SERVICE, host.engine_of(head.candidate), lambda *_: None)


def roll_back(host: Installation, actor: str) -> str:
    """Ends a running swap, or else goes back to the previous pack. Returns the model's id."""
    host.require_database()
    model_id = host.swap.roll_back().active.model_id
    host.audit(actor, "rolled back", None, model_id)
    host.redis.delete(PROGRESS)
    return model_id


def lagging_workers(host: Installation, model_id: str) -> list[str]:
    """Waits for the workers to switch to the model, and returns those that have not."""
    return wait_for_workers(host.redis, lambda worker: worker.model != model_id, WORKERS_WAIT_S)


def _active_engine(host: Installation, force: bool) -> Engine | None:
    """None if there is nothing to compare with. A pack that no longer loads needs `force`."""
    head = host.gallery.head()
    try:
        return host.engine_of(head.active) if head else None
    except EngineError:
        if any(host.gallery.count_templates().values()) and not force:
            raise
        return None


def _check(
    host: Installation, old: Engine | None, new: Engine, force: bool, on_compared: OnCompared
) -> None:
    reason = None if force else _fixed_threshold(host, new)
    forcible = True
    if old and not reason:
        before, after = host.swap.compare(old, new, host.lowest_threshold)
        on_compared(before, after)
        reason = reason_to_refuse(before, after, force=force)
        forcible = reason_to_refuse(before, after, force=True) is None
    if reason:
        hint = " On the command line, --force swaps all the same." if forcible else ""
        raise ServiceError(f"The pack {new.pack.manifest.name} is refused: {reason}.{hint}")


def _fixed_threshold(host: Installation, new: Engine) -> str | None:
    """A reason to refuse another model, if a scene's threshold would not follow it."""
    head = host.gallery.head()
    fixed = [name for name, scene in host.settings.all_scenes().items() if scene.threshold]
    if not fixed or head is None or head.active == Model.of(new.pack.manifest):
        return None
    return (
        f"the scene {fixed[0]} has a fixed threshold, which fits only the present model; "
        "give it a false_match_rate instead"
    )


def _complete(host: Installation, actor: str, new: Engine, on_progress: OnProgress) -> None:
    model, swap = Model.of(new.pack.manifest), host.swap
    while missing := swap.missing(model):
        done = 0
        for count in swap.reembed(new, missing):
            on_progress(done := done + count, len(missing))
    with host.audited(actor, "swapped the model", detail=new.model_id):
        swap.finish(model)
