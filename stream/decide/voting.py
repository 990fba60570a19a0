"""Decides a name by voting: whether the views of one face agree enough on one person.

A view is embedded and matched, which makes it an observation, and may then vote for one person.
"""

import math
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from engine.arrays import Floats, normalised
from engine.faces.quality import Flaw
from engine.faces.views import View
from gallery.learning import Lesson
from gallery.search.index import Match
from stream.capture.frame import Box
from stream.decide.liveness import Liveness
from stream.scenes import Scene

ATTEMPTS_PER_ROUND = 18
"""After this many views without a name the threshold rises. See `Scene.threshold_for`."""

MIN_GOOD_VIEWS = 2
"""How many good views make an unmatched face an `unknown`. One alone may be a fluke."""

VOTE_SLACK = 0.04
"""How far under the threshold a view may score and still vote. Noise takes about this much off a
single view's score. It also bounds what averaging can add to a stranger's score."""

CLEAR_MARGINS = 3
"""A name must pass the threshold by as much as its lead falls short of this many margins. A
stranger who is mistaken for one person tends to resemble others as well."""

SURE_LEAD = 0.15
"""A view is collected only if its person is this far ahead of the runner-up."""

LESSON_LEAD = 0.1
"""A passage teaches only if its person is this far ahead of the runner-up."""

DUPLICATE_SCORE = 0.9
"""Of two views that are this similar, only one is collected."""

IDENTITY_HOLDS_S = 3
"""How long before and after a good view its track is taken to show the same face. A track can pass
to or from a face that is never seen well, such as a poster's, and must not then hide a passage."""

GROWTH = 1.1
"""A face has come closer when it is this many times as wide."""

NEAR_THRESHOLD = 0.08
"""A score this close under the threshold may well pass it in a slightly better view."""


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
    live_score: Callable[[], float] | None = None
    """Runs the liveness models, once. None if it has no vote, or the check is off or blind."""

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
    liveness: Liveness = Liveness.UNCHECKED
    """The verdict that came with `person_id`. A spoof is a picture of that person."""
    claim: Observation | None = None
    """The observation at which its votes last earned a name that awaits that verdict."""
    may_have_changed: bool = False
    """Its track has shown another face, or may have passed to a look-alike between two views."""
    is_picture: bool = False
    """It is taken for a portrait or a poster, as it has never moved, or not for long."""
    settled_unnamed: bool = False
    """The face has no name, but belongs to a passage: an `unknown`, or that of the same face on
    another track."""
    largest: Observation | None = None
    """The observation in which the face was widest."""
    grown_s: float = 0
    """When a view last showed the face clearly larger than before."""
    appearance: Floats | None = None
    """The mean of the vectors, which says more about the face than any one of them."""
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

    def vote_of(self, observation: Observation) -> str | None:
        """The person voted for: near the threshold or over it, and clear of the runner-up."""
        return self._clear_winner(observation.match, observation.threshold - VOTE_SLACK)

    def add(self, observation: Observation) -> None:
        if not self.observations:
            self.known_from_s = max(self.first_s, observation.time_s - IDENTITY_HOLDS_S)
        self.observations.append(observation)
        self._absorb(observation.vector, 1, observation)
        if observation.width_px > self._grown_px * GROWTH:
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
        latest, recent = self.observations[-1], self.window()
        votes = [vote for each in recent if (vote := self.vote_of(each))]
        person_id = self.vote_of(latest)
        if len(votes) < max(self.scene.votes, MIN_GOOD_VIEWS) or set(votes) != {person_id}:
            return None
        mean = normalised(np.sum([each.vector for each in recent], axis=0))
        match = search(mean)
        needed = latest.threshold + max(CLEAR_MARGINS * self.scene.margin - match.lead, 0)
        earned = self._clear_winner(match, needed) == person_id
        return replace(latest, match=match) if earned else None

    def live_scores(self, person_id: str) -> list[Callable[[], float]]:
        """The liveness scores of the views that voted for this person. No others are run."""
        theirs = (each for each in self.observations if self.vote_of(each) == person_id)
        return [each.live_score for each in theirs if each.live_score]

    def lesson(self, deciding: Observation, model_id: str) -> Lesson | None:
        """The views that earned the name, if it is sure enough to learn from."""
        is_vouched_for = self.liveness is Liveness.LIVE or not self.scene.liveness
        is_sure = deciding.match.lead >= LESSON_LEAD and not self.may_have_changed
        vectors = [each.vector for each in self.window() if self.vote_of(each) == self.person_id]
        if not (self.person_id and is_vouched_for and is_sure and vectors):
            return None
        return Lesson(
            model_id, self.person_id, np.stack(vectors), deciding.threshold, deciding.captured_s
        )

    def collectable_views(self) -> tuple[View, ...]:
        """The views that are safe to learn this person from, and that differ from each other."""
        kept: list[Observation] = []
        for each in reversed(self.observations):
            theirs = self.vote_of(each) == self.person_id
            sure = theirs and each.passes and each.match.lead >= SURE_LEAD
            if sure and each.view and all(each.vector @ k.vector < DUPLICATE_SCORE for k in kept):
                kept.append(each)
        return tuple(each.view for each in kept if each.view)

    def window(self) -> list[Observation]:
        """The observations whose votes count now."""
        latest_s = self.observations[-1].time_s
        return [each for each in self.observations if latest_s - each.time_s <= self.scene.window_s]

    def _clear_winner(self, match: Match, min_score: float) -> str | None:
        passes = match.score >= min_score and match.lead >= self.scene.margin
        return match.person_id if passes else None

    def inherit(self, earlier: "TrackVotes") -> None:
        """Takes over what an unnamed track saw of this face, except its votes."""
        if earlier._sum is not None and earlier.largest:
            self._absorb(earlier._sum, earlier.good_views, earlier.largest)

    def _absorb(self, vector_sum: Floats, views: int, largest: Observation) -> None:
        self._sum = vector_sum if self._sum is None else self._sum + vector_sum
        self.appearance = normalised(self._sum)
        self.good_views += views
        if self.largest is None or largest.width_px >= self.largest.width_px:
            self.largest = largest

    def similarity(self, vector: Floats | None) -> float:
        """The cosine between this face's mean and the vector, or -1 if either is missing."""
        mine = self.appearance
        return -1 if mine is None or vector is None else float(np.dot(mine, vector))
