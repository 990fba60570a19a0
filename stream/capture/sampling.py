"""Drops most frames on purpose, and keeps 5 or 10 a second for analysis."""

import math

from stream.scenes import NORMAL_INTERVAL_S

FAST_INTERVAL_S = 0.1
EARLY_S = 0.025
"""Frames come at the camera's own rate, so one that is this much too early is kept."""


class Sampler:
    """Keeps five frames a second, enough to track a walker; or ten while `fast` is set, to collect
    the votes for a face before it leaves."""

    def __init__(self) -> None:
        self.fast = False
        self.is_needed = True
        """Whether a face or a viewer needs frames, even if nothing in them moves."""
        self.kept = 0
        """How many frames have been kept."""
        self._last_s = -math.inf

    @property
    def due_s(self) -> float:
        """The time from which the next frame is kept."""
        return self._last_s + (FAST_INTERVAL_S if self.fast else NORMAL_INTERVAL_S) - EARLY_S

    def should_drop(self, time_s: float) -> bool:
        """Whether the last kept frame is too recent. Call it once for every frame, in order."""
        if time_s < self.due_s:
            return True
        self.keep(time_s)
        return False

    def keep(self, time_s: float) -> None:
        self._last_s = time_s
        self.kept += 1

    def drop_until(self, time_s: float) -> None:
        self._last_s += max(time_s - self.due_s, 0)
