"""A swap in the background, which `GET /models` follows."""

import threading
from concurrent.futures import Future

from common.errors import ServiceError
from doorpost.actions import models, swap_progress
from doorpost.actions.swap_progress import Progress
from doorpost.installation import Installation
from engine.loading import Engine


class SwapJob:
    def __init__(self, host: Installation) -> None:
        self._host = host
        self._starting = threading.Lock()

    def start(self, actor: str, engine: Engine, *, force: bool) -> Progress:
        """Returns once the swap holds its lock, from when on a rollback cancels it."""
        started: Future[Progress] = Future()

        def run() -> None:
            try:
                models.swap_to(
                    self._host, actor, engine, force=force, on_started=started.set_result
                )
            except Exception as error:  # noqa: BLE001
                if not started.done():  # from then on, the progress tells of a failure
                    started.set_exception(error)

        with self._starting:
            latest = swap_progress.latest(self._host)
            if latest and latest.is_unfinished and not latest.interrupted:
                raise ServiceError("A swap is under way. Wait for it to end.")
            threading.Thread(target=run, daemon=True).start()
            return started.result()
