"""The one verdict on whether a pack may go live, which both comparing and swapping go by."""

from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from doorpost.installation import Installation
from engine.errors import EngineError
from engine.loading import Engine
from gallery.head import Model
from gallery.models.swap import Swap, reason_to_refuse

APPROVAL = "doorpost:swap-approval:{active}:{candidate}"
APPROVAL_S = 1800
"""Cameras keep collecting views, so a second comparison could reverse a close result. An approval
therefore stands for this long, unless either pack's manifest changes."""

Summary = dict[str, float]


class Figures(BaseModel):
    active: Summary
    candidate: Summary


@dataclass(frozen=True)
class Verdict:
    figures: Figures
    objection: str | None = None
    is_forcible: bool = True


def active_engine(host: Installation, *, force: bool) -> Engine | None:
    """None if there is nothing to compare with. A pack that no longer loads needs `force`."""
    head = host.gallery.head()
    try:
        return host.engine_of(head.active) if head else None
    except EngineError:
        if any(host.gallery.count_templates().values()) and not force:
            raise
        return None


def compare(host: Installation, new: Engine) -> Verdict:
    """Tries the active pack and a new one on the site's own photos. It changes nothing."""
    with host.swap.on_all_cores() as swap:
        old = active_engine(host, force=False)
        measured, key = _measure(host, swap, old, new), _approval_key(old, new)
    if measured.objection:
        host.redis.delete(key)
    else:
        host.redis.set(key, measured.figures.model_dump_json(), ex=APPROVAL_S)
    return _with_obstacles(host, new, measured)


def for_swap(host: Installation, swap: Swap, old: Engine | None, new: Engine) -> Verdict:
    """Goes by a recent approval if there is one, and else compares the packs."""
    approved: Any = host.redis.get(_approval_key(old, new))
    if approved:
        measured = Verdict(Figures.model_validate_json(approved))
    else:
        measured = _measure(host, swap, old, new)
    return _with_obstacles(host, new, measured)


def _approval_key(old: Engine | None, new: Engine) -> str:
    active = old.pack.manifest.edition if old else ""
    return APPROVAL.format(active=active, candidate=new.pack.manifest.edition)


def _measure(host: Installation, swap: Swap, old: Engine | None, new: Engine) -> Verdict:
    before, after = swap.compare(old, new, host.lowest_threshold)
    return Verdict(
        Figures(active=before.summary(), candidate=after.summary()),
        reason_to_refuse(before, after, force=False),
        is_forcible=reason_to_refuse(before, after, force=True) is None,
    )


def _with_obstacles(host: Installation, new: Engine, measured: Verdict) -> Verdict:
    """Adds what the photos do not show. That may change at any time, so it is never remembered."""
    head, model = host.gallery.head(), Model.of(new.pack.manifest)
    if head and head.candidate and head.candidate != model:
        reason = f"a swap to {head.candidate.pack} is under way; let it finish, or roll it back"
        return Verdict(measured.figures, reason, is_forcible=False)
    fixed = [name for name, scene in host.settings.all_scenes().items() if scene.threshold]
    if fixed and head and head.active != model and not measured.objection:
        reason = (
            f"the scene {fixed[0]} has a fixed threshold, which fits only the present model; "
            "give it a false match rate instead"
        )
        return Verdict(measured.figures, reason)
    return measured
