"""Child processes that work ahead on a long list, with the results of doing it alone.

Whatever a child does not finish, the parent does itself when that item's turn comes. So an error is
raised where it would be without children, and a child that dies costs only time.

The standard library's pools cannot be stopped in the middle of an item without a risk of hanging,
and their children outlive a parent that is killed. Each of these ends with its pipe.
"""

import logging
import os
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from multiprocessing.connection import Connection, Pipe, wait
from typing import Any, TypeVar

BATCH_ITEMS = 8
BATCHES_AHEAD = 3
"""For each child. It bounds the results that wait in memory."""
NICENESS = 10
"""Against a camera's worker, a child then gets a tenth of a core."""

Item = TypeVar("Item")
Result = TypeVar("Result")

log = logging.getLogger(__name__)
_is_child = False


def leave_to_parent() -> None:
    """For a job that finds its item too large to do beside others. In the parent, it returns."""
    if _is_child:
        raise MemoryError


@dataclass
class _Batch:
    items: list[Any]
    results: dict[int, Any] | None = None
    """By the item's place. None until the child has answered."""


class ProcessPool:
    """The children start at once, and run until `close`. Only one thread may use the pool."""

    def __init__(self, size: int = 0, preload: str = __name__) -> None:
        """`preload` is a module that the children import while they wait for their first job."""
        self._children: dict[Connection, subprocess.Popen[bytes]] = {}
        self._busy: dict[Connection, _Batch] = {}
        try:
            for _ in range(size):
                self._start_child(preload)
        except OSError as error:
            log.warning("Using fewer cores, since a process cannot start: %s.", error.strerror)

    def __len__(self) -> int:
        return len(self._children)

    def close(self) -> None:
        for pipe in list(self._children):
            self._end_child(pipe)

    def map(
        self,
        job: Callable[[Item], Result],
        items: Iterable[Item],
        in_child: Callable[[Item], Result] | None = None,
    ) -> Iterator[Result]:
        """Like the built-in `map`, for a job that changes nothing. It reads `items` a little ahead.

        The job is pickled for the children. If it cannot be, `in_child` is its equal that can.
        """
        rest, ahead = iter(items), deque[_Batch]()

        def hand_out() -> None:
            for pipe in self._children.keys() - self._busy.keys():
                has_room = len(ahead) < BATCHES_AHEAD * len(self)
                if has_room and (taken := list(islice(rest, BATCH_ITEMS))):
                    ahead.append(_Batch(taken))
                    self._send(pipe, in_child or job, ahead[-1])

        while ahead or self._children:
            hand_out()
            if not ahead and not self._busy:
                break
            if not ahead or (results := ahead[0].results) is None:
                self._collect(timeout_s=None)
                continue
            for place, item in enumerate(ahead.popleft().items):
                yield results[place] if place in results else job(item)
                self._collect(timeout_s=0)
                hand_out()
        yield from map(job, rest)

    def _send(self, pipe: Connection, job: Callable[[Any], Any], batch: _Batch) -> None:
        """A child has one batch at a time, so the two never wait to write to each other."""
        self._busy[pipe] = batch
        with suppress(OSError):  # `_collect` finds that it has died
            pipe.send((job, batch.items))

    def _collect(self, timeout_s: float | None) -> None:
        ready: list[Any] = wait(list(self._busy), timeout_s)
        for pipe in ready:
            batch = self._busy.pop(pipe)
            try:
                batch.results = pipe.recv()
            except (EOFError, OSError):
                batch.results = {}
                status = self._end_child(pipe)
                log.warning("Using fewer cores, since a process ended with status %d.", status)

    def _start_child(self, preload: str) -> None:
        ours, theirs = Pipe()
        program = f"import {preload}, {__name__}; {__name__}.serve({theirs.fileno()})"
        with theirs:
            # Its own group, so that Ctrl-C reaches the parent alone.
            child = self._children[ours] = subprocess.Popen(
                [sys.executable, "-P", "-c", program],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                process_group=0,
            )
        with suppress(OSError):  # we may be nicer already
            os.setpriority(os.PRIO_PROCESS, child.pid, NICENESS)

    def _end_child(self, pipe: Connection) -> int:
        child = self._children.pop(pipe)
        self._busy.pop(pipe, None)
        child.kill()
        pipe.close()
        return child.wait()


def serve(descriptor: int) -> None:
    """A child's whole life."""
    global _is_child
    _is_child = True
    with Connection(descriptor) as parent, suppress(EOFError, ConnectionError):
        while True:
            job, items = parent.recv()
            results = {}
            for place, item in enumerate(items):
                with suppress(Exception):  # the parent meets the same error, in its turn
                    results[place] = job(item)
            parent.send(results)
