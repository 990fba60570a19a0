"""`python -m bench.dying N ARGUMENT...` runs a command, and kills it before its Nth write.

A write is whatever changes Redis or SQL, or commits. With N = 0 the command runs to its end, and
prints how many there were. A kill after a random time would nearly always hit the imports.
"""

import atexit
import os
import re
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

import sqlalchemy as sql
from redis.connection import AbstractConnection

from doorpost.cli.main import main

WRITES = re.compile(
    rb"\n(SET|S?ADD|SREM|DEL|UNLINK|RENAME|EXEC|[HXZ](SET|ADD|DEL)|XGROUP|BGREWRITEAOF)\r"
    rb"|^\s*(INSERT|UPDATE|DELETE|CREATE|DROP|ALTER|VACUUM)"
)


class WriteCounter:
    """Counts the writes to Redis and SQL, and kills the process before write number `limit`."""

    def __init__(self, limit: int) -> None:
        self.limit, self.writes = limit, 0

    def count_write(self) -> None:
        """Counts one write that is about to happen."""
        self.writes += 1
        if self.writes == self.limit:
            self.kill()

    def kill(self) -> None:
        os.kill(os.getpid(), signal.SIGKILL)

    @contextmanager
    def intercepting(self) -> Iterator[None]:
        """Intercepts the process's writes during the block."""
        send = AbstractConnection.send_packed_command

        def sending(connection: Any, command: Any, *rest: Any, **options: Any) -> None:
            if any(WRITES.search(bytes(part)) for part in command):
                self.count_write()
            send(connection, command, *rest, **options)  # type: ignore[no-untyped-call]

        def executing(_: Any, __: Any, statement: str, *___: Any) -> None:
            if WRITES.match(statement.encode()):
                self.count_write()

        def committing(_: Any) -> None:
            self.count_write()

        listeners: dict[str, Any] = {"before_cursor_execute": executing, "commit": committing}
        for name, listener in listeners.items():
            sql.event.listen(sql.Engine, name, listener)
        try:
            with patch.object(AbstractConnection, "send_packed_command", sending):
                yield
        finally:
            for name, listener in listeners.items():
                sql.event.remove(sql.Engine, name, listener)


if __name__ == "__main__":
    counter = WriteCounter(int(sys.argv.pop(1)))
    atexit.register(lambda: print(f"Writes: {counter.writes}", file=sys.stderr))
    with counter.intercepting():
        main()
