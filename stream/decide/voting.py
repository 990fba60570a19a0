"""Decides a name by voting: whether the views of one face agree enough on one person.

A view is embedded and matched, which makes it an observation, and may then vote for one person.
This module also says when the next view of a face is worth its cost.
"""

import math
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from engine.arrays import Floats, normalised
from engine.faces.quality import Flaw
from engine.faces.views import View
from gallery.search.index import Match
from stream.capture.frame import Box
from stream.scenes import Scene

ATTEMPTS_PER_ROUND = 12
"""After this many views without a name the threshold rises. See `Scene.threshold_for`."""

MIN_GOOD_VIEWS = 2
"""How many good views make an unmatched face an `unknown`. One alone may be a fluke."""

VOTE_SLACK = 0.04
"""How far under the threshold a view may score and still vote. Noise takes about this much off a
single view's score. It also bounds what averaging can add to a stranger's score."""

SURE_LEAD = 0.15
"""A view is collected only if its person is this far ahead of the runner-up."""

DUPLICATE_SCORE = 0.9
"""Of two views that are this similar, only one is collected."""

CLOSE_WIDTHS = 2
"""A face is close to the camera when it is this many times as wide as the scene's smallest."""

FULL_DETAIL_PX = 72
"""An aligned face is about this wide, so a larger one shows the embedder nothing more."""

IDENTITY_HOLDS_S = 3
"""How long before and after a good view its track is taken to show the same face. A track can pass
to or from a face that is never seen well, such as a poster's, and must not then hide a passage."""

NEAR_THRESHOLD = 0.08
"""A score this close under the threshold may well pass it in a slightly better view."""


@dataclass(frozen=True)
class Pace:
    """When the next view is due: after `wait_s`, or once the face has grown by `growth`."""

    wait_s: float
    growth: float


AT_ONCE = Pace(0, 1)
SOON = Pace(0.5, 1.1)
LATER = Pace(1.0, 1.35)
NOW_AND_THEN = Pace(2.0, math.inf)
DOUBT_WAIT_S = 0.35
"""The longest wait for the next view of a track that may have jumped to another face."""


@dataclass(frozen=True)
class Observation:
    """One view of a face, with its vector, its match and the threshold that applied to it."""

    time_s: float
    captured_s: float
    source_box: Box
    width_px: float
    vector: Floats
    match: Match
    threshold: float
    view: View | None = None
    """The pixels, which are kept only while views are being collected."""

    @property
    def passes(self) -> bool:
        return self.match.score >= self.threshold


@dataclass(eq=False)
class TrackVotes:
    """One face on one track: its observations, their votes, and its name once it has one.

    A track that jumps to another face gets a new one of these.
    """

    scene: Scene
    track_number: int
    first_s: float
    last_s: float
    source_box: Box
    """Where the face was last seen."""
    known_from_s: float = math.inf
    """From when the track is taken to show this face. See IDENTITY_HOLDS_S."""
    sightings: int = 0
    """How many frames showed the face."""
    attempts: int = 0
    """How many views were taken while the face had no name, also on its earlier tracks."""
    good_views: int = 0
    """How many views were embedded, also on earlier tracks of the same face."""
    observations: deque[Observation] = field(
        default_factory=lambda: deque(maxlen=4 * ATTEMPTS_PER_ROUND)
    )
    flaws: Counter[Flaw] = field(default_factory=Counter)
    person_id: str | None = None
    settled_unnamed: bool = False
    """The face has no name, but belongs to a passage: an `unknown`, or that of the same face on
    another track."""
    largest: Observation | None = None
    """The observation in which the face was widest."""
    grown_s: float = 0
    """When a view last showed the face clearly larger than before."""
    _grown_px: float = 0
    _sum: Floats | None = None

    @property
    def known_until_s(self) -> float:
        """Until when the track is taken to show this face. See IDENTITY_HOLDS_S."""
        return min(self.last_s, self.observations[-1].time_s + IDENTITY_HOLDS_S)

    @property
    def round_number(self) -> int:
        return 1 + self.attempts // ATTEMPTS_PER_ROUND

    @property
    def settled(self) -> bool:
        return self.person_id is not None or self.settled_unnamed

    @property
    def was_winning(self) -> bool:
        """Whether every view matched, and there were only too few. Such a face is no stranger."""
        few = self.good_views == len(self.observations) < self.scene.votes
        return few and all(each.passes and self.vote_of(each) for each in self.observations)

    @property
    def appearance(self) -> Floats | None:
        """The mean of the vectors, which says more about the face than any one of them."""
        return None if self._sum is None else normalised(self._sum)

    @property
    def pace(self) -> Pace:
        """How soon the next view is due: the nearer a decision, the sooner."""
        if not self.observations:
            return AT_ONCE
        if self.person_id:
            # A name that continued a passage may rest on one view, so check it straight away.
            return NOW_AND_THEN if len(self.observations) > 1 else AT_ONCE
        last = self.observations[-1]
        # A face that first shows when it is close will be gone in a moment.
        close = last.width_px >= CLOSE_WIDTHS * self.scene.min_face_px
        leaving = close and self.good_views < MIN_GOOD_VIEWS
        if leaving or (last.passes and self.vote_of(last)):
            return AT_ONCE
        if self.round_number > 1 and self.settled_unnamed:
            return NOW_AND_THEN
        near = last.match.score >= last.threshold - NEAR_THRESHOLD
        return SOON if near or self.good_views < MIN_GOOD_VIEWS else LATER

    @property
    def urgent(self) -> bool:
        """Whether more frames a second would help to decide this face."""
        if self.person_id or not self.observations:
            return False
        return self.pace is AT_ONCE or self.vote_of(self.observations[-1]) is not None

    def wants_view(self, width_px: float, time_s: float, in_doubt: bool) -> bool:
        """Whether a view of the face in this frame is worth its cost."""
        if not self.observations:
            return True
        last, pace = self.observations[-1], self.pace
        wait_s = min(pace.wait_s, DOUBT_WAIT_S) if in_doubt else pace.wait_s
        grown = width_px >= last.width_px * pace.growth and last.width_px < FULL_DETAIL_PX
        return grown or time_s - last.time_s >= wait_s

    def vote_of(self, observation: Observation) -> str | None:
        """The person voted for: near the threshold or over it, and clear of the runner-up."""
        return self._clear_winner(observation.match, observation.threshold - VOTE_SLACK)

    def add(self, observation: Observation) -> None:
        if not self.observations:
            self.known_from_s = max(self.first_s, observation.time_s - IDENTITY_HOLDS_S)
        self.observations.append(observation)
        self._absorb(observation.vector, 1, observation)
        if observation.width_px > self._grown_px * SOON.growth:
            self.grown_s, self._grown_px = observation.time_s, observation.width_px
        if self.person_id is None:
            self.attempts += 1

    def decide_name(self, search: Callable[[Floats], Match]) -> Observation | None:
        """If the votes earn a name, the latest observation with the match of the window's mean.

        The scene's window must hold enough votes for one person, and none for anyone else. The mean
        of all its vectors must also pass the threshold; that mean is about as clean as the photos
        that the impostor curve was measured on. A mean of only the voting views would let a
        stranger pick their luckiest ones.
        """
        latest, window_s = self.observations[-1], self.scene.window_s
        recent = [each for each in self.observations if latest.time_s - each.time_s <= window_s]
        votes = [vote for each in recent if (vote := self.vote_of(each))]
        person_id = self.vote_of(latest)
        if len(votes) < self.scene.votes or set(votes) != {person_id}:
            return None
        mean = normalised(np.sum([each.vector for each in recent], axis=0))
        match = search(mean)
        earned = self._clear_winner(match, latest.threshold) == person_id
        return replace(latest, match=match) if earned else None

    def collectable_views(self) -> tuple[View, ...]:
        """The views that are safe to learn this person from, and that differ from each other."""
        kept: list[Observation] = []
        for each in reversed(self.observations):
            theirs = self.vote_of(each) == self.person_id
            sure = theirs and each.passes and each.match.lead >= SURE_LEAD
            if sure and each.view and all(each.vector @ k.vector < DUPLICATE_SCORE for k in kept):
                kept.append(each)
        return tuple(each.view for each in kept if each.view)

    def _clear_winner(self, match: Match, min_score: float) -> str | None:
        passes = match.score >= min_score and match.lead >= self.scene.margin
        return match.person_id if passes else None

    def inherit(self, earlier: "TrackVotes") -> None:
        """Takes over what an unnamed track saw of this face, except its votes."""
        if earlier._sum is not None and earlier.largest:
            self._absorb(earlier._sum, earlier.good_views, earlier.largest)

    def _absorb(self, vector_sum: Floats, views: int, largest: Observation) -> None:
        self._sum = vector_sum if self._sum is None else self._sum + vector_sum
        self.good_views += views
        if self.largest is None or largest.width_px >= self.largest.width_px:
            self.largest = largest

    def similarity(self, vector: Floats | None) -> float:
        """The cosine between this face's mean and the vector, or -1 if either is missing."""
        mine = self.appearance
        return -1 if mine is None or vector is None else float(np.dot(mine, vector))
