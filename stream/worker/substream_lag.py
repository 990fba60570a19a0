"""Checks that what moves in a camera's substream has only just moved in its main stream.

Two pictures of an empty room are alike however late one of them is. So each change in the
substream is looked for among the recent changes of the main stream. From then on,
the timestamps show whether one stream slips behind the other.
"""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats, normalised

MAX_LAG_S = 2
"""The look-back after a sign of the substream makes up for this much."""

MAX_SLIP_S = 0.5
"""Trials count only while the lag stays within this of what it was at the first of them."""

MAX_LEAD_S = 0.5
SEARCH_S = 10
"""Looking further back than the lag allows keeps the next passer from passing for the same one."""

CHANGE_S = 0.6
"""A change is the difference from the picture this much earlier."""

MIN_LIKENESS = 0.5
MIN_TRIALS, MAX_TRIALS = 5, 20
MIN_SHARE = 2 / 3
"""Of the last trials, this share must have found their change in time."""


@dataclass(frozen=True)
class Change:
    time_s: float
    pattern: Floats
    """Of length 1, or 0 if nothing has changed."""


class Changes:
    """Turns one stream's thumbnails into changes."""

    def __init__(self) -> None:
        self._recent: deque[tuple[float, Floats]] = deque()
        self._stamp_s = math.nan
        self.delay_s = math.nan
        """From the newest frame's timestamp to its arrival."""

    def up_to(self, time_s: float, stamp_s: float, thumbnail: Floats) -> Change:
        if stamp_s != self._stamp_s:  # a resting camera repeats its last frame
            self._stamp_s, self.delay_s = stamp_s, time_s - stamp_s
        self._recent.append((time_s, thumbnail))
        while len(self._recent) > 2 and time_s - self._recent[1][0] >= CHANGE_S:
            self._recent.popleft()
        return Change(time_s, normalised(thumbnail - self._recent[0][1]))


class LagCheck:
    """Takes the thumbnails of both streams, each with its time of arrival and its timestamp."""

    def __init__(self) -> None:
        self._of_main, self._of_substream = Changes(), Changes()
        self._in_main: deque[Change] = deque()
        self._sought: deque[Change] = deque(maxlen=MAX_TRIALS)
        self._trials: deque[bool] = deque(maxlen=MAX_TRIALS)
        self._tried_at_offset_s = math.nan
        self.is_in_time: bool | None = None
        """None until enough has moved to tell. It is stored, since another thread reads it."""

    def note_substream(
        self, time_s: float, stamp_s: float, thumbnail: Floats, *, moves: bool
    ) -> None:
        change = self._of_substream.up_to(time_s, stamp_s, thumbnail)
        if moves:
            self._sought.append(change)
        self._judge()

    def note_main(self, time_s: float, stamp_s: float, thumbnail: Floats) -> None:
        self._in_main.append(self._of_main.up_to(time_s, stamp_s, thumbnail))
        while time_s - self._in_main[0].time_s > SEARCH_S:
            self._in_main.popleft()
        while self._sought and time_s - self._sought[0].time_s >= MAX_LEAD_S:
            if not self._is_steady:
                self._trials.clear()
                self._tried_at_offset_s = self._offset_s
            self._trials.append(self._is_found(self._sought.popleft()))
        self._judge()

    @property
    def _offset_s(self) -> float:
        """The lag, plus a constant. A camera's clock drifts, but alike for both streams."""
        return self._of_substream.delay_s - self._of_main.delay_s

    @property
    def _is_steady(self) -> bool:
        return abs(self._offset_s - self._tried_at_offset_s) <= MAX_SLIP_S

    def _judge(self) -> None:
        has_passed = sum(self._trials) >= MIN_SHARE * len(self._trials) and self._is_steady
        self.is_in_time = has_passed if len(self._trials) >= MIN_TRIALS else None

    def _is_found(self, sought: Change) -> bool:
        likeness = np.stack([each.pattern for each in self._in_main]) @ sought.pattern
        lag_s = sought.time_s - self._in_main[int(likeness.argmax())].time_s
        return bool(likeness.max() >= MIN_LIKENESS) and lag_s <= MAX_LAG_S
