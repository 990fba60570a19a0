"""Bringing an older gallery to the current format.

A field that older hosts may ignore needs no step: they keep it when they rewrite a record. Raise
`head.FORMAT` only for a change that they would misread, because it stops them.
"""

import json
from collections.abc import Callable, Iterator
from typing import Any

from redis import Redis

from gallery import head
from gallery.store import HEAD

LOCK = "doorpost:leases:gallery-upgrade"
LOCK_S = 10

STEPS: dict[int, Callable[[Redis], Iterator[None]]] = {}
"""The step that upgrades each format to the next. A step that was killed runs again from its start,
so it must skip what is done. It must yield every few seconds, which renews the lock."""


def upgrade(redis: Redis) -> None:
    """Runs the steps that are due. A lock lets only one host do so at a time."""
    while _outdated_format(redis):
        with redis.lock(LOCK, timeout=LOCK_S) as lock:
            if (old := _outdated_format(redis)) is None:
                return
            # From here on, hosts that read the old format stop, and the others wait.
            _amend_head(redis, format=old + 1, upgrading_from=old)
            for _ in STEPS[old](redis):
                lock.reacquire()
            _amend_head(redis, upgrading_from=None)


def _outdated_format(redis: Redis) -> int | None:
    """The gallery's format if it needs an upgrade, and otherwise None."""
    record = redis.get(HEAD)
    found = head.Version.of(record).data_format if record else head.FORMAT
    return found if found < head.FORMAT else None


def _amend_head(redis: Redis, **fields: int | None) -> None:
    def amend(pipe: Any) -> None:
        record = json.loads(pipe.get(HEAD))
        pipe.multi()
        pipe.set(HEAD, json.dumps(record | fields))

    redis.transaction(amend, HEAD)
