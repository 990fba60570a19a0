"""Cameras: their health, and a live preview."""

import json
from functools import cache
from typing import Any

from fastapi import APIRouter, HTTPException

from doorpost.actions.alarms import all_alarms
from doorpost.web.api.schemas import Reply, Word
from doorpost.web.api.sse import EventStream, streamed
from doorpost.web.auth import Operator, Viewer
from stream.skip_reasons import SKIP_CURES
from stream.worker.preview import CHANNEL
from stream.worker.status import CameraStatus, workers

router = APIRouter(tags=["cameras"])


class CameraOut(Reply):
    name: str
    site: str
    worker: str | None
    """Null while nobody watches it."""
    status: CameraStatus | None


class Cameras(Reply):
    cameras: list[CameraOut]
    alarms: list[str]
    cures: dict[str, str]
    """What an installer can change, for each reason why faces are skipped."""


@router.get("/cameras")
def list_cameras(caller: Viewer) -> Cameras:
    host, running = caller.host, workers(caller.host.redis)
    found = {
        name: CameraOut(name=name, site=table.site, worker=None, status=None)
        for name, table in host.settings.cameras.items()
    }
    watched = [(camera, worker.name) for worker in running for camera in worker.cameras]
    for camera, worker in sorted(watched, key=lambda pair: pair[0].up_s):
        found[camera.name] = CameraOut(
            name=camera.name, site=camera.site, worker=worker, status=camera
        )
    cameras = [found[name] for name in sorted(found)]
    return Cameras(cameras=cameras, alarms=all_alarms(host, running), cures=SKIP_CURES)


@router.get("/cameras/{name}/preview", response_class=EventStream)
def preview(name: Word, caller: Operator) -> EventStream:
    """Server-sent events, each with a `jpeg` in base64, its `faces`, and the camera's `zone`."""
    host = caller.host
    watched = [
        each for worker in workers(host.redis) for each in worker.cameras if each.name == name
    ]
    if not watched:
        raise HTTPException(404, "No worker watches a camera of that name.")
    if not (watched[0].preview and host.settings.site(watched[0].site).preview):
        raise HTTPException(403, "Previews are switched off at this site.")
    caller.audit("opened a preview", None, name)
    subscription: Any = host.redis.pubsub(ignore_subscribe_messages=True)
    subscription.subscribe(CHANNEL.format(camera=name))

    @cache
    def name_of(person_id: str | None) -> str | None:
        person = host.store.person(person_id) if person_id else None
        return person.name if person else None

    def newest() -> list[str]:
        waiting = [*iter(subscription.get_message, None)]
        frames = [json.loads(message["data"]) for message in waiting[-1:]]
        for face in frames[0]["faces"] if frames else ():
            face["name"] = name_of(face["person_id"])
        return [f"data: {json.dumps(frame)}\n\n" for frame in frames]

    return streamed(caller, newest, subscription.close)
