"""Packs: the live one, comparing another with it, swapping and rolling back."""

from typing import Literal

from fastapi import APIRouter, HTTPException

from doorpost.actions import models
from doorpost.installation import Installation
from doorpost.web.api.schemas import Body, Reply, Word
from doorpost.web.auth import Admin, Viewer
from doorpost.web.swap_job import Progress
from engine.errors import EngineError
from engine.loading import Engine
from engine.packs.impostor_curve import ImpostorCurve
from gallery.models.swap import objection
from stream.worker.status import workers

router = APIRouter(tags=["models"])


class PackOut(Reply):
    pack: str
    model: str
    role: Literal["active", "candidate", "previous"] | None
    calibrated: bool
    dimensions: int
    detector: str
    embedder_licence: str
    detector_licence: str


class Models(Reply):
    packs: list[PackOut]
    calibration: ImpostorCurve | None
    thresholds: dict[str, float]
    """Of each scene, at the largest site."""
    workers: dict[str, str]
    """The model that each one runs."""
    swap: Progress | None
    """The latest that was begun through the API."""


class Choice(Body):
    pack: Word
    force: bool = False


class Comparison(Reply):
    active: dict[str, float]
    candidate: dict[str, float]
    objection: str | None


@router.get("/models")
def list_models(caller: Viewer) -> Models:
    host = caller.host
    curve, templates = (
        host.active_manifest().calibration,
        max(host.store.count_templates().values(), default=0),
    )
    scenes = host.settings.all_scenes()
    return Models(
        packs=[PackOut(**row) for row in models.describe_packs(host)],
        calibration=curve,
        thresholds={
            name: round(scenes[name].threshold_for(curve, templates), 3) for name in scenes if curve
        },
        workers={worker.name: worker.model for worker in workers(host.redis)},
        swap=caller.desk.swap.progress(),
    )


@router.post("/models/comparison")
def compare(choice: Choice, caller: Admin) -> Comparison:
    """A pack beside the active one, on the site's own photos. It changes nothing."""
    host = caller.host
    old, new = host.swap.compare(host.engine(), _engine(host, choice.pack), host.lowest_threshold)
    reason = objection(old, new, force=False)
    return Comparison(active=old.summary(), candidate=new.summary(), objection=reason)


@router.post("/models/swap", status_code=202)
def swap(choice: Choice, caller: Admin) -> Progress:
    """It goes on in the background. `GET /models` shows how far it is."""
    engine = _engine(caller.host, choice.pack)
    started = caller.desk.swap.start(engine, force=choice.force)
    caller.audit("began a swap", None, engine.model_id)
    return started


@router.post("/models/rollback", status_code=204)
def roll_back(caller: Admin) -> None:
    """Goes back to the previous pack, or ends a swap that is not finished."""
    caller.audit("rolled back", None, caller.host.swap.roll_back().active.model_id)
    caller.desk.swap.forget()


def _engine(host: Installation, pack: str) -> Engine:
    # On the command line a pack may be any folder. Over HTTP it is one that is listed.
    listed = {row["pack"]: row for row in models.describe_packs(host)}
    if pack not in listed:
        raise HTTPException(404, "There is no such pack. `doorpost models add` makes one.")
    if not listed[pack]["calibrated"]:
        raise EngineError(f"The pack {pack} has no calibration. See `doorpost calibrate`.")
    return host.engine(pack)
