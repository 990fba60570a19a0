"""Keeping a worker's replica in step with Redis, off the cameras' thread."""

import logging
import threading

from redis import RedisError

from gallery.errors import GalleryError
from gallery.search.replica import Replica, ReplicaState

POLL_S = 0.2

ALARMS = {
    ReplicaState.VANISHED: "The gallery has vanished from Redis. No `unknown` events until it is "
    "back: restore Redis's data, or enrol again.",
    ReplicaState.OTHER_MODEL: "The gallery no longer has templates for this worker's model, so the "
    "worker recognises nobody until it has loaded the gallery's model.",
}

log = logging.getLogger(__name__)


class ReplicaSync:
    """A thread that syncs a replica several times a second, and logs each new problem once."""

    def __init__(self, replica: Replica) -> None:
        self._replica = replica
        self._stopping = threading.Event()

    def start(self) -> None:
        threading.Thread(target=self._run, name="gallery", daemon=True).start()

    def stop(self) -> None:
        self._stopping.set()

    def _run(self) -> None:
        problem = None
        while not self._stopping.is_set():
            before, problem = problem, self._sync()
            if problem and problem != before:
                log.error("%s", problem)
            elif before and not problem:
                log.info("The gallery is in step again.")
            self._stopping.wait(POLL_S)

    def _sync(self) -> str | None:
        """Syncs once, and returns the problem to report, if any."""
        try:
            self._replica.sync()
        except RedisError:
            return "Redis cannot be reached; recognition goes on with the gallery as it was."
        except GalleryError as error:
            return str(error)
        except Exception as error:  # noqa: BLE001
            # A thread that died here would leave erased people recognisable for ever.
            return f"The gallery cannot be read: {error!r}"
        return ALARMS.get(self._replica.state)
