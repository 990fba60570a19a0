"""What the requests to one server share."""

import threading

from limits import storage, strategies

from doorpost.installation import Installation
from doorpost.web.swap_job import SwapJob
from gallery.enrolment.enroller import Enroller, EnrolOptions, EnrolOutcome


class AppState:
    def __init__(self, host: Installation) -> None:
        self.host = host
        self.attempts = strategies.MovingWindowRateLimiter(storage.MemoryStorage())
        self.hashing = threading.Semaphore(2)  # each hash of a password takes 64 MB
        self.reporting = threading.Semaphore(2)
        self.streams: set[object] = set()
        self.swap = SwapJob(host)
        self._enrolling = threading.Lock()
        self._enroller: Enroller | None = None

    def enrol(self, content: bytes, person_id: str, options: EnrolOptions) -> EnrolOutcome:
        with self._enrolling:
            # It is kept, since it holds the networks and a copy of the gallery.
            self._enroller = self._enroller or self.host.enroller(options)
            self._enroller.options = options
            return self._enroller.enrol_bytes(content, "upload", person_id)
