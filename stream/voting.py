"""The views of one face: when the next is worth its cost, and when they add up to a name."""

from collections import Counter, deque
from dataclasses import dataclass, field

import numpy as np

from engine.arrays import Floats, normalised
from engine.quality import Flaw
from gallery.index import Match
from stream.picture import Box
from stream.scenes import Scene

ATTEMPTS_PER_ROUND = 12
"""After this many views without a name the threshold rises. See `Scene.threshold_for`."""

SEEN_WELL = 2
"""Good views that make an unmatched face an `unknown`. One alone may be a fluke."""

NEAR = 0.07
"""A score this close under the threshold may well pass it in a slightly better view."""


@dataclass(frozen=True)
class Pace:
    """The next view is due after this time, or as soon as the face has grown by this factor."""

    wait_s: float
    growth: float


AT_ONCE = Pace(0, 1)
SOON = Pace(0.5, 1.1)
LATER = Pace(1.0, 1.35)
NOW_AND_THEN = Pace(2.0, float("inf"))
DOUBT_WAIT_S = 0.35


@dataclass(frozen=True)
class Evidence:
    """One embedded view, and what the gallery made of it."""

    time_s: float
    captured_s: float
    source_box: Box
    width_px: float
    vector: Floats
    match: Match
    threshold: float


@dataclass(eq=False)
class Ballot:
    """All that is known of one face on one track."""

    scene: Scene
    track_number: int
    first_s: float
    last_s: float
    source_box: Box
    """Where it was last seen."""
    sightings: int = 0
    attempts: int = 0
    good_views: int = 0
    """Its own, and those of earlier tracks of the same face."""
    views: deque[Evidence] = field(default_factory=lambda: deque(maxlen=4 * ATTEMPTS_PER_ROUND))
    flaws: Counter[Flaw] = field(default_factory=Counter)
    person_id: str | None = None
    accounted_for: bool = False
    """It has no name, but an event stands for it."""
    grown_s: float = 0
    """When a view last showed the face clearly larger than before."""
    _grown_px: float = 0
    _sum: Floats | None = None

    @property
    def round_number(self) -> int:
        return 1 + self.attempts // ATTEMPTS_PER_ROUND

    @property
    def settled(self) -> bool:
        return self.person_id is not None or self.accounted_for

    @property
    def appearance(self) -> Floats | None:
        """The mean of the views, which says more about the face than any one of them."""
        return None if self._sum is None else normalised(self._sum)

    @property
    def pace(self) -> Pace:
        if not self.views:
            return AT_ONCE
        if self.person_id:
            return NOW_AND_THEN
        last = self.views[-1]
        if self.vote(last):
            return AT_ONCE
        if self.round_number > 1 and self.accounted_for:
            return NOW_AND_THEN
        near = last.match.score >= last.threshold - NEAR
        return SOON if near or self.good_views < SEEN_WELL else LATER

    def wants_view(self, width_px: float, time_s: float, in_doubt: bool) -> bool:
        if not self.views:
            return True
        last, pace = self.views[-1], self.pace
        wait_s = min(pace.wait_s, DOUBT_WAIT_S) if in_doubt else pace.wait_s
        return time_s - last.time_s >= wait_s or width_px >= last.width_px * pace.growth

    def vote(self, view: Evidence) -> str | None:
        """Whom a view speaks for: it must pass the threshold and be clear of the runner-up."""
        passes = view.match.score >= view.threshold and view.match.lead >= self.scene.margin
        return view.match.person_id if passes else None

    def add(self, view: Evidence) -> int:
        """Returns how many votes the view's person has in the window; 0 if any disagree."""
        self.views.append(view)
        self._absorb(view.vector, 1)
        if view.width_px > self._grown_px * SOON.growth:
            self.grown_s, self._grown_px = view.time_s, view.width_px
        if self.person_id is None:
            self.attempts += 1
        if self.vote(view) is None:
            return 0
        recent = [old for old in self.views if view.time_s - old.time_s <= self.scene.window_s]
        votes = [vote for old in recent if (vote := self.vote(old))]
        return len(votes) if len(set(votes)) == 1 else 0

    def inherit(self, earlier: "Ballot") -> None:
        """Takes over what an unnamed track saw of this face, except its votes."""
        if earlier._sum is not None:
            self._absorb(earlier._sum, earlier.good_views)

    def _absorb(self, vector_sum: Floats, views: int) -> None:
        self._sum = vector_sum if self._sum is None else self._sum + vector_sum
        self.good_views += views

    def likeness(self, vector: Floats | None) -> float:
        mine = self.appearance
        return -1 if mine is None or vector is None else float(np.dot(mine, vector))
