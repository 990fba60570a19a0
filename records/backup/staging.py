"""A backup's Redis keys: loaded beside the live ones, and then moved into their place.

Loading changes nothing that is in use. Moving needs no archive and can be repeated, so any host
can finish it.
"""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from redis import Redis, ResponseError

from events.history import PAGE
from events.publishing.publisher import REPLACING
from gallery.store import HEAD, LOG
from records.backup.archive import Line, key_place, stored_keys

STAGED = "doorpost:restore:staged:"
LOADED = "doorpost:restore:loaded"
AT_ONCE = 200


def load(redis: Redis, commands: Iterable[Line]) -> None:
    discard(redis)
    for batch in _batches(commands):
        with redis.pipeline(transaction=False) as pipe:
            for command in batch:
                command[key_place(command)] = STAGED + command[key_place(command)]
                pipe.execute_command(*command)  # type: ignore[no-untyped-call]
            pipe.execute()
    redis.set(LOADED, "clearing")


def discard(redis: Redis) -> bool:
    """False if nothing was loaded."""
    redis.delete(LOADED)
    _unlink(redis, keys := _staged(redis))
    return bool(keys)


def move_in(redis: Redis) -> None:
    """The gallery's head goes first and comes last, so half of a gallery never counts."""
    if redis.exists(LOADED):
        redis.rename(LOADED, REPLACING)
    if redis.get(REPLACING) == b"clearing":
        redis.delete(HEAD, LOG)
        _unlink(redis, stored_keys(redis))
        redis.set(REPLACING, "moving")
    if redis.get(REPLACING) == b"moving":
        for batch in _batches(sorted(_staged(redis), key=lambda key: key == STAGED + HEAD)):
            with redis.pipeline() as pipe:
                for key in batch:
                    pipe.rename(key, key.removeprefix(STAGED))
                replies = pipe.execute(raise_on_error=False)
            for reply in replies:
                # One with an expiry may have gone since it was listed.
                if isinstance(reply, ResponseError) and "no such key" not in str(reply):
                    raise reply
    redis.delete(REPLACING)


def _staged(redis: Redis) -> set[str]:
    return {key.decode() for key in redis.scan_iter(f"{STAGED}*", count=PAGE)}


def _unlink(redis: Redis, keys: Iterable[str | bytes]) -> None:
    for batch in _batches(keys):
        redis.unlink(*batch)


def _batches(items: Iterable[Any]) -> Iterator[list[Any]]:
    waiting = iter(items)
    while batch := list(islice(waiting, AT_ONCE)):
        yield batch
