"""A backup's Redis keys: loaded beside the live ones, and then moved into their place.

Loading changes nothing that is in use. Moving needs no archive and can be repeated, so any host
can finish it.
"""

from collections.abc import Iterable

from redis import Redis, ResponseError

from events.history import PAGE
from events.publishing.publisher import REPLACING
from gallery.store import HEAD, LOG
from records.backup.archive import Line, batched, key_index, stored_keys

STAGED = "doorpost:restore:staged:"
LOADED = "doorpost:restore:loaded"
BATCH = 200


def load(redis: Redis, commands: Iterable[Line]) -> None:
    """Writes a backup's keys under the prefix `STAGED`."""
    discard(redis)
    for batch in batched(commands, BATCH):
        with redis.pipeline(transaction=False) as pipe:
            for command in batch:
                command[key_index(command)] = STAGED + command[key_index(command)]
                pipe.execute_command(*command)  # type: ignore[no-untyped-call]
            pipe.execute()
    redis.set(LOADED, "clearing")


def discard(redis: Redis) -> bool:
    """Deletes the staged keys. Returns whether there were any."""
    redis.delete(LOADED)
    _unlink(redis, keys := _staged(redis))
    return bool(keys)


def move_in(redis: Redis) -> None:
    """Replaces the live keys with the staged ones, or finishes a move that was cut short.

    The gallery's head is deleted first and restored last, so nobody reads half a gallery.
    """
    if redis.exists(LOADED):
        redis.rename(LOADED, REPLACING)
    if redis.get(REPLACING) == b"clearing":
        redis.delete(HEAD, LOG)
        _unlink(redis, stored_keys(redis))
        redis.set(REPLACING, "moving")
    if redis.get(REPLACING) == b"moving":
        head_last = sorted(_staged(redis), key=lambda key: key == STAGED + HEAD)
        for batch in batched(head_last, BATCH):
            with redis.pipeline() as pipe:
                for key in batch:
                    pipe.rename(key, key.removeprefix(STAGED))
                replies = pipe.execute(raise_on_error=False)
            for reply in replies:
                # A key may have expired since it was listed.
                if isinstance(reply, ResponseError) and "no such key" not in str(reply):
                    raise reply
    redis.delete(REPLACING)


def _staged(redis: Redis) -> set[str]:
    return {key.decode() for key in redis.scan_iter(f"{STAGED}*", count=PAGE)}


def _unlink(redis: Redis, keys: Iterable[str | bytes]) -> None:
    for batch in batched(keys, BATCH):
        redis.unlink(*batch)
