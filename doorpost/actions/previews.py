"""A camera's live picture and its walk test, for the console."""

import json
import math
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import cache
from typing import Any

from common.errors import ForbiddenError, NotFoundError
from doorpost.actions.camera_states import cameras_with_states
from doorpost.actions.status import workers_in_sight
from doorpost.installation import Installation
from stream.worker.preview import CHANNEL, WALK_TEST_CHANNEL

STATE_S = 1
"""How often a walk test repeats the camera's state, which also shows that the service is there."""

Newest = Callable[[], Any]
"""Gives the newest of something since its last call, or None."""


@contextmanager
def open_preview(host: Installation, actor: str, name: str) -> Iterator[Newest]:
    """Yields a function that gives the newest frame since its last call, with people's names."""
    if host.scope.departments:
        raise ForbiddenError(
            "A preview shows everyone, so an account that is limited to departments has none. "
            "Ask an admin."
        )
    camera = _camera(host, name)
    if not (camera and camera["status"]):
        raise NotFoundError("No worker watches a camera of that name.")
    if not _may_show(host, camera):
        raise ForbiddenError("Previews are switched off at this site.")
    host.audit(actor, "opened a preview", None, name)
    with _newest(host, CHANNEL.format(camera=name), lambda frame: frame["faces"]) as newest_frame:
        yield newest_frame


@contextmanager
def open_walk_test(host: Installation, actor: str, name: str) -> Iterator[Newest]:
    """Yields a function that gives the camera's state, with a frame and passers if there are new.

    The camera need not exist yet, since one that was just saved takes a moment to arrive.
    """
    host.audit(actor, "ran a walk test", None, name)
    camera: dict[str, Any] | None = None
    read_s = -math.inf

    def news() -> dict[str, Any] | None:
        nonlocal camera, read_s
        frame, passers = newest_frame(), newest_passers()
        if time.monotonic() - read_s >= STATE_S:
            camera, read_s = _camera(host, name), time.monotonic()
        elif frame is None and passers is None:
            return None
        has_picture = camera is not None and _may_show(host, camera)
        return {
            "camera": camera,
            "has_picture": has_picture,
            "frame": frame if has_picture else None,
            "passers": passers,
        }

    with (
        _newest(host, CHANNEL.format(camera=name), lambda frame: frame["faces"]) as newest_frame,
        _newest(host, WALK_TEST_CHANNEL.format(camera=name), list) as newest_passers,
    ):
        yield news


def _camera(host: Installation, name: str) -> dict[str, Any] | None:
    cameras = cameras_with_states(host, workers_in_sight(host))
    return next((camera for camera in cameras if camera["name"] == name), None)


def _may_show(host: Installation, camera: dict[str, Any]) -> bool:
    """Both this host and the worker's must allow previews."""
    status = camera["status"]
    return host.settings.site(camera["site"]).preview and (status is None or status.preview)


@contextmanager
def _newest(
    host: Installation, channel: str, faces_of: Callable[[Any], list[dict[str, Any]]]
) -> Iterator[Newest]:
    """Subscribes to a channel. Each face in a message gets its person's name."""
    name_of = cache(host.name_of)
    subscription: Any = host.redis.pubsub(ignore_subscribe_messages=True)

    def newest() -> Any:
        if not (waiting := [*iter(subscription.get_message, None)]):
            return None
        message = json.loads(waiting[-1]["data"])
        for face in faces_of(message):
            face["name"] = name_of(face["person_id"])
        return message

    with closing(subscription):
        subscription.subscribe(channel)
        yield newest
