"""Drops most frames on purpose, and keeps 5 or 10 a second for analysis."""

from stream.scenes import NORMAL_INTERVAL_S

FAST_INTERVAL_S = 0.1
EARLY_S = 0.025
"""Frames come at the camera's own rate, so one that is this much too early is kept."""


class Sampler:
    """Keeps five frames a second, enough to track a walker; or ten while `fast` is set, to collect
    the votes for a face before it leaves."""

    def __init__(self) -> None:
        self.fast = False
        self.kept = 0
        """How many frames have been kept."""
        self._last_s = float("-inf")

    def should_drop(self, time_s: float) -> bool:
        """Whether the last kept frame is too recent. Call it once for every frame, in order."""
        interval_s = FAST_INTERVAL_S if self.fast else NORMAL_INTERVAL_S
        if time_s - self._last_s < interval_s - EARLY_S:
            return True
        self._last_s = time_s
        self.kept += 1
        return False
