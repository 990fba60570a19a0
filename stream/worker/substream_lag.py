"""Checks that what moves in a camera's substream has only just moved in its main stream.

Two pictures of an empty room are alike however late one of them is. So each change in the
substream is looked for among the recent changes of the main stream.
"""

from collections import deque
from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats, normalised

MAX_LAG_S = 2
"""The look-back after a sign of the substream makes up for this much."""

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

    def up_to(self, time_s: float, thumbnail: Floats) -> Change:
        self._recent.append((time_s, thumbnail))
        while len(self._recent) > 2 and time_s - self._recent[1][0] >= CHANGE_S:
            self._recent.popleft()
        return Change(time_s, normalised(thumbnail - self._recent[0][1]))


class LagCheck:
    """Takes the thumbnails of both streams, each with its time of arrival."""

    def __init__(self) -> None:
        self._of_main, self._of_substream = Changes(), Changes()
        self._in_main: deque[Change] = deque()
        self._sought: deque[Change] = deque(maxlen=MAX_TRIALS)
        self._trials: deque[bool] = deque(maxlen=MAX_TRIALS)
        self.is_in_time: bool | None = None
        """None until enough has moved to tell."""

    def note_substream(self, time_s: float, thumbnail: Floats, *, moves: bool) -> None:
        change = self._of_substream.up_to(time_s, thumbnail)
        if moves:
            self._sought.append(change)

    def note_main(self, time_s: float, thumbnail: Floats) -> None:
        self._in_main.append(self._of_main.up_to(time_s, thumbnail))
        while time_s - self._in_main[0].time_s > SEARCH_S:
            self._in_main.popleft()
        while self._sought and time_s - self._sought[0].time_s >= MAX_LEAD_S:
            self._trials.append(self._is_found(self._sought.popleft()))
        if len(self._trials) >= MIN_TRIALS:
            self.is_in_time = sum(self._trials) >= MIN_SHARE * len(self._trials)

    def _is_found(self, sought: Change) -> bool:
        likeness = np.stack([each.pattern for each in self._in_main]) @ sought.pattern
        lag_s = sought.time_s - self._in_main[int(likeness.argmax())].time_s
        return bool(likeness.max() >= MIN_LIKENESS) and lag_s <= MAX_LAG_S
