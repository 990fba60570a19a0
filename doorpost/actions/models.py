"""A swap from start to end, as the command line and the API run it."""

import time
from collections.abc import Callable
from typing import Any

from common.errors import ServiceError
from doorpost.installation import Installation
from doorpost.stores import joint_changes
from doorpost.stores.scrubbing import scrubbing
from engine.errors import EngineError
from engine.loading import Engine
from gallery.head import ROLES, Model
from gallery.models.comparison import PackResult
from gallery.models.swap import objection
from stream.worker.status import workers

WORKERS_WAIT_S = 60


def swap_to(
    host: Installation,
    new: Engine,
    *,
    force: bool,
    compared: Callable[[PackResult, PackResult], None],
    progressed: Callable[[int, int], None],
) -> None:
    new.pack.require_calibration()
    with joint_changes.turn(host, "swap"):
        _begin(host, new, force, compared)
        _complete(host, new, progressed)


def finish(host: Installation) -> None:
    """The gallery's candidate is the mark. It has passed the comparison already."""
    with joint_changes.turn(host, "swap"):
        if (head := host.store.head()) and head.candidate:
            _complete(host, host.engine_of(head.candidate), lambda *_: None)


def _begin(
    host: Installation, new: Engine, force: bool, compared: Callable[[PackResult, PackResult], None]
) -> None:
    model, swap, head = Model.of(new.pack.manifest), host.swap, host.store.head()
    try:
        old = host.engine_of(head.active) if head else None
    except EngineError:
        if any(host.store.count_templates().values()) and not force:
            raise
        old = None
    fixed = [name for name, scene in host.settings.all_scenes().items() if scene.threshold]
    if fixed and head and head.active != model and not force:
        raise ServiceError(
            f"The scene {fixed[0]} has a fixed threshold, which fits only the present model. "
            "Give it a false_match_rate instead, or add --force."
        )
    if old:
        before, after = swap.compare(old, new, host.lowest_threshold)
        compared(before, after)
        if reason := objection(before, after, force=force):
            forcible = objection(before, after, force=True) is None
            hint = " --force swaps all the same." if forcible else ""
            raise ServiceError(f"The pack {model.pack} is refused: {reason}.{hint}")
    swap.begin(old, new)


def _complete(host: Installation, new: Engine, progressed: Callable[[int, int], None]) -> None:
    model, swap = Model.of(new.pack.manifest), host.swap
    while missing := swap.missing(model):
        done = 0
        for count in swap.reembed(new, missing):
            progressed(done := done + count, len(missing))
    swap.finish(model)


def stragglers(host: Installation, model_id: str) -> list[str]:
    """Waits for the workers to switch, and returns those that have not."""
    deadline_s = time.monotonic() + WORKERS_WAIT_S
    while True:
        behind = [worker.name for worker in workers(host.redis) if worker.model != model_id]
        if not behind or time.monotonic() > deadline_s:
            return behind
        time.sleep(0.1)


def remove_pack(host: Installation, name: str) -> None:
    """`name` may be a model id. Of two models with one name, the active one stays."""
    head = host.store.head()
    named = [
        model for model in (head.models if head else ()) if name in (model.pack, model.model_id)
    ]
    retired = [model for model in named if head and model != head.active]
    in_use = {worker.model for worker in workers(host.redis)}
    if any(model.model_id in in_use for model in retired):
        raise ServiceError(f"A worker still uses {name}. See `doorpost status`.")
    with scrubbing(host):
        for model in retired or named:
            host.swap.drop(model)
    if not named or (host.pack_store.is_own(name) and named == retired):
        host.pack_store.remove(name)
    host.shared_packs.drop_unused_copies()


def describe_packs(host: Installation) -> list[dict[str, Any]]:
    head = host.store.head()
    models = {role: model for role in ROLES if (model := getattr(head, role, None))}
    roles = {model.model_id: role for role, model in models.items()}
    manifests = [*map(host.pack_store.manifest, host.pack_store.names())]
    manifests += map(host.shared_packs.manifest, models.values())
    return [
        {
            "pack": manifest.name,
            "model": model_id,
            "role": (roles or {host.active_manifest().model_id: "active"}).get(model_id),
            "calibrated": manifest.calibration is not None,
            "dimensions": manifest.embedder.dimensions,
            "detector": manifest.detector.kind,
            "embedder_licence": manifest.embedder.licence,
            "detector_licence": manifest.detector.licence,
        }
        for model_id, manifest in {each.model_id: each for each in manifests}.items()
    ]
