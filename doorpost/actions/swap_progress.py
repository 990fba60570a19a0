"""How far the latest swap has come. It is in Redis, so that any process can show or cancel it.

A swap holds its lock while it runs. Unfinished progress whose lock is free was thus interrupted.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel
from redis import RedisError

from common.errors import ServiceError
from doorpost.installation import Installation
from doorpost.stores import joint_changes

PROGRESS = "doorpost:swap-progress"
CANCELLED = "doorpost:swap-cancelled"
ENDING_KEPT_S = 600
WAS_CANCELLED = "The swap was cancelled."
WAS_INTERRUPTED = "The swap was interrupted before it had changed anything."


class Progress(BaseModel, use_attribute_docstrings=True):
    pack: str
    state: Literal["comparing", "embedding", "done", "failed"]
    done: int = 0
    total: int = 0
    detail: str | None = None
    replaces: str | None = None
    """The model that was active when the swap began."""
    cancelled: bool = False
    """It failed because someone rolled back."""
    interrupted: bool = False
    """Its process has ended. If it is still `embedding`, the service takes it up again."""

    @property
    def is_unfinished(self) -> bool:
        return self.state in ("comparing", "embedding")

    def but(self, **changes: Any) -> "Progress":
        return self.model_copy(update=changes)


@dataclass(frozen=True)
class Tracker:
    """The running swap's side."""

    host: Installation
    started: Progress

    def stop_if_cancelled(self) -> None:
        if self.host.redis.exists(CANCELLED):
            raise ServiceError(WAS_CANCELLED)

    def embedded(self, done: int, total: int) -> None:
        progress = self.started.but(state="embedding", done=done, total=total)
        self.host.redis.set(PROGRESS, progress.model_dump_json())


@contextmanager
def tracked(
    host: Installation, pack: str, state: Literal["comparing", "embedding"]
) -> Iterator[Tracker]:
    """Publishes a swap's start and its ending. The caller holds the lock."""
    head = host.gallery.head()
    started = Progress(pack=pack, state=state, replaces=head.active.model_id if head else None)
    with host.redis.pipeline() as pipe:
        pipe.delete(CANCELLED)
        pipe.set(PROGRESS, started.model_dump_json())
        pipe.execute()

    def end(ending: Progress) -> None:
        with suppress(RedisError):
            host.redis.set(PROGRESS, ending.model_dump_json(), ex=ENDING_KEPT_S, xx=True)

    try:
        yield Tracker(host, started)
    except Exception as error:
        end(started.but(state="failed", detail=str(error)))
        raise
    end(started.but(state="done"))


def latest(host: Installation) -> Progress | None:
    stored = _stored(host)
    if stored and stored.state != "done" and host.redis.exists(CANCELLED):
        return stored.but(state="failed", detail=WAS_CANCELLED, cancelled=True)
    if not stored or not stored.is_unfinished or joint_changes.is_under_way(host, "swap"):
        return stored
    if (newer := _stored(host)) != stored:  # it ended, and freed its lock, since the first look
        return newer
    head = host.gallery.head()
    if head and head.candidate:
        return stored.but(state="embedding", interrupted=True)
    if head and head.active.model_id != stored.replaces and head.active.pack == stored.pack:
        return stored.but(state="done")
    return stored.but(state="failed", detail=WAS_INTERRUPTED, interrupted=True)


def cancel(host: Installation) -> None:
    """Tells the swap to stop. It heeds that before it changes the gallery."""
    with host.redis.pipeline() as pipe:
        pipe.set(CANCELLED, 1)
        pipe.expire(PROGRESS, ENDING_KEPT_S)
        pipe.execute()


def forget(host: Installation) -> None:
    host.redis.delete(PROGRESS)


def _stored(host: Installation) -> Progress | None:
    stored: Any = host.redis.get(PROGRESS)
    return Progress.model_validate_json(stored) if stored else None
