"""A swap in the background. Its progress is in Redis, so that any server can show it."""

import threading
from contextlib import suppress
from typing import Any, Literal

from pydantic import BaseModel
from redis import RedisError

from common.errors import ServiceError
from doorpost.actions import models
from doorpost.installation import Installation
from engine.loading import Engine

SILENT_S = 600
"""The progress is dropped after this long without news, as when the server was killed."""


class Progress(BaseModel):
    pack: str
    state: Literal["comparing", "embedding", "done", "failed"]
    done: int = 0
    total: int = 0
    detail: str | None = None


class SwapJob:
    def __init__(self, host: Installation) -> None:
        self._host = host
        self._starting = threading.Lock()
        self._thread = threading.Thread()

    def start(self, actor: str, engine: Engine, *, force: bool) -> Progress:
        with self._starting:
            if self._thread.is_alive():
                raise ServiceError("A swap is under way. Wait for it to end.")
            self._publish(started := Progress(pack=engine.pack.manifest.name, state="comparing"))
            self._thread = threading.Thread(
                target=self._run, args=(actor, engine, force), daemon=True
            )
            self._thread.start()
        return started

    def progress(self) -> Progress | None:
        stored: Any = self._host.redis.get(models.PROGRESS)
        return Progress.model_validate_json(stored) if stored else None

    def _run(self, actor: str, engine: Engine, force: bool) -> None:
        pack = engine.pack.manifest.name

        def on_progress(done: int, total: int) -> None:
            self._publish(Progress(pack=pack, state="embedding", done=done, total=total))

        try:
            models.swap_to(self._host, actor, engine, force=force, on_progress=on_progress)
            ending = Progress(pack=pack, state="done")
        except Exception as error:  # noqa: BLE001
            ending = Progress(pack=pack, state="failed", detail=str(error))
        with suppress(RedisError):
            self._publish(ending)

    def _publish(self, progress: Progress) -> None:
        self._host.redis.set(models.PROGRESS, progress.model_dump_json(), ex=SILENT_S)
