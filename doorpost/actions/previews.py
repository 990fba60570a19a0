"""A camera's live picture, for the console."""

import json
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import cache
from typing import Any

from common.errors import ForbiddenError, NotFoundError
from doorpost.actions.status import workers_in_sight
from doorpost.installation import Installation
from stream.worker.preview import CHANNEL


@contextmanager
def open_preview(
    host: Installation, actor: str, camera: str
) -> Iterator[Callable[[], dict[str, Any] | None]]:
    """Yields a function that gives the newest frame since its last call, with people's names."""
    if host.scope.departments:
        raise ForbiddenError(
            "A preview shows everyone, so an account that is limited to departments has none. "
            "Ask an admin."
        )
    statuses = (each for worker in workers_in_sight(host) for each in worker.cameras)
    status = next((each for each in statuses if each.name == camera), None)
    if status is None:
        raise NotFoundError("No worker watches a camera of that name.")
    if not (status.preview and host.settings.site(status.site).preview):
        raise ForbiddenError("Previews are switched off at this site.")
    host.audit(actor, "opened a preview", None, camera)
    name_of = cache(host.name_of)
    subscription: Any = host.redis.pubsub(ignore_subscribe_messages=True)

    def newest_frame() -> dict[str, Any] | None:
        if not (waiting := [*iter(subscription.get_message, None)]):
            return None
        frame: dict[str, Any] = json.loads(waiting[-1]["data"])
        for face in frame["faces"]:
            face["name"] = name_of(face["person_id"])
        return frame

    with closing(subscription):
        subscription.subscribe(CHANNEL.format(camera=camera))
        yield newest_frame
