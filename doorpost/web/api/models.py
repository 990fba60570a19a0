"""Packs: the live one, comparing another with it, swapping and rolling back."""

from typing import Literal

from fastapi import APIRouter

from doorpost.actions import models, packs, status
from doorpost.web.api.schemas import Body, Reply, ShortText
from doorpost.web.auth import Admin, Viewer
from doorpost.web.swap_job import Progress
from engine.packs.impostor_curve import ImpostorCurve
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
    """Each scene's threshold at the largest site."""
    workers: dict[str, str]
    """The model that each one runs."""
    swap: Progress | None
    """The latest swap that was begun through the API. It is about everyone, so a limited account
    gets null."""


class Choice(Body):
    pack: ShortText
    force: bool = False


class Comparison(Reply):
    active: dict[str, float]
    candidate: dict[str, float]
    objection: str | None


@router.get("/models")
def list_models(caller: Viewer) -> Models:
    host = caller.host
    return Models(
        packs=[PackOut(**row) for row in packs.describe_packs(host)],
        calibration=host.active_manifest().calibration,
        thresholds={
            scene["name"]: scene["threshold"] for scene in status.Thresholds(host).of_scenes()
        },
        workers={worker.name: worker.model for worker in workers(host.redis)},
        swap=None if host.scope.is_limited else caller.state.swap.progress(),
    )


@router.post("/models/comparison")
def compare(choice: Choice, caller: Admin) -> Comparison:
    """A pack beside the active one, on the site's own photos. It changes nothing."""
    host = caller.host
    old, new, reason = models.compare(host, packs.load_listed_pack(host, choice.pack))
    return Comparison(active=old.summary(), candidate=new.summary(), objection=reason)


@router.post("/models/swap", status_code=202)
def swap(choice: Choice, caller: Admin) -> Progress:
    """It goes on in the background. `GET /models` shows how far it is."""
    engine = packs.load_listed_pack(caller.host, choice.pack)
    return caller.state.swap.start(caller.name, engine, force=choice.force)


@router.post("/models/rollback", status_code=204)
def roll_back(caller: Admin) -> None:
    """Goes back to the previous pack, or ends a swap that is not finished."""
    models.roll_back(caller.host, caller.name)
