"""Packs: the live one, comparing another with it, swapping and rolling back."""

from fastapi import APIRouter

from doorpost.actions import models, pack_verdict, packs, status, swap_progress
from doorpost.actions.packs import PackRow
from doorpost.actions.swap_progress import Progress
from doorpost.web.api.schemas import Body, Reply, ShortText
from doorpost.web.auth import Admin, Viewer
from engine.packs.impostor_curve import ImpostorCurve
from stream.worker.status import workers

router = APIRouter(tags=["models"])


class Models(Reply):
    packs: list[PackRow]
    calibration: ImpostorCurve | None
    thresholds: dict[str, float]
    """Each scene's threshold at the largest site."""
    workers: dict[str, str]
    """The model that each one runs."""
    swap: Progress | None
    """The latest swap. It is about everyone, so a limited account gets null."""
    way_back: str | None
    """The previous model, unless returning to it would undo a rollback."""


class Choice(Body):
    pack: ShortText
    force: bool = False


class Rollback(Body):
    to: ShortText | None = None
    """The model or pack that is to be live afterwards. With it, a repeat changes nothing."""


class Comparison(Reply):
    active: dict[str, float]
    candidate: dict[str, float]
    objection: str | None


@router.get("/models")
def list_models(caller: Viewer) -> Models:
    host = caller.host
    rows = packs.describe_packs(host)
    is_readable = not any(row.fault for row in rows if row.role == "active")
    scenes = status.Thresholds(host).of_scenes() if is_readable else []
    way_back = models.way_back(host)
    return Models(
        packs=rows,
        calibration=host.active_manifest().calibration if is_readable else None,
        thresholds={scene["name"]: scene["threshold"] for scene in scenes},
        workers={worker.name: worker.model for worker in workers(host.redis)},
        swap=None if host.scope.is_limited else swap_progress.latest(host),
        way_back=way_back.model_id if way_back else None,
    )


@router.post("/models/comparison")
def compare(choice: Choice, caller: Admin) -> Comparison:
    """A pack beside the active one, on the site's own photos. It changes nothing.

    For half an hour, a swap goes by an approval, and does not compare again.
    """
    host = caller.host
    verdict = pack_verdict.compare(host, packs.load_listed_pack(host, choice.pack))
    return Comparison(**verdict.figures.model_dump(), objection=verdict.objection)


@router.post("/models/swap", status_code=202)
def swap(choice: Choice, caller: Admin) -> Progress:
    """It goes on in the background. `GET /models` shows how far it is."""
    engine = packs.load_listed_pack(caller.host, choice.pack)
    return caller.state.swap.start(caller.name, engine, force=choice.force)


@router.post("/models/rollback", status_code=204)
def roll_back(caller: Admin, rollback: Rollback | None = None) -> None:
    """Goes back to the previous pack, or ends a swap that is not finished."""
    models.roll_back(caller.host, caller.name, rollback.to if rollback else None)
