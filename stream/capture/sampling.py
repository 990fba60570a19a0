"""Which frames get analysed."""

from stream.scenes import NORMAL_INTERVAL_S

FAST_INTERVAL_S = 0.1
EARLY_S = 0.025
"""Frames come at their own rate, so one that is a little early will do."""


class Sampler:
    """Five frames a second follow a walker. Ten gather the votes for a name that is at hand."""

    def __init__(self) -> None:
        self.fast = False
        self.count = 0
        self._last_s = float("-inf")

    def due(self, time_s: float) -> bool:
        """Call it once for every frame, in order."""
        interval_s = FAST_INTERVAL_S if self.fast else NORMAL_INTERVAL_S
        if time_s - self._last_s < interval_s - EARLY_S:
            return False
        self._last_s = time_s
        self.count += 1
        return True
