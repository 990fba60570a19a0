"""What all requests to one server share."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from anyio import CapacityLimiter
from limits import storage, strategies

from common.garbage import collector_paused
from doorpost.actions.enrolment import make_enroller
from doorpost.actions.shared_work import SharedWork
from doorpost.installation import Installation
from doorpost.web.swap_job import SwapJob
from gallery.enrolment.enroller import Enroller, EnrolOptions

MAX_STREAMS = 100
KEEP_S = 600


class AppState:
    def __init__(self, host: Installation) -> None:
        self.host = host
        self.sign_in_attempts = strategies.MovingWindowRateLimiter(storage.MemoryStorage())
        self.hashing = threading.Semaphore(2)  # each hash of a password takes 64 MB
        self._reporting = threading.Semaphore(2)
        self.shared_work = SharedWork(host)
        self.short_reports, self.long_reports = CapacityLimiter(4), CapacityLimiter(2)
        self.musters = CapacityLimiter(MAX_STREAMS)  # they share one run, and wait for no other
        self.streams = threading.Semaphore(MAX_STREAMS)
        self.swap = SwapJob(host)
        self._enrolling = threading.Lock()
        self._enroller: Enroller | None = None

    def forget(self) -> float:
        """Drops what it has read of people, as they may be erased. Returns when to do so again."""
        self.shared_work = SharedWork(self.host)
        with self._enrolling:
            self._enroller = None
        return KEEP_S

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Lets two pages or changes of a month be worked out at a time."""
        with self._reporting, collector_paused():
            yield

    @contextmanager
    def enroller(self, options: EnrolOptions) -> Iterator[Enroller]:
        """Lends the server's one enroller, which is slow to make, to one request at a time."""
        with self._enrolling:
            self._enroller = self._enroller or make_enroller(self.host, options)
            self._enroller.options = options
            yield self._enroller
