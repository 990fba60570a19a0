"""From the tracks of one camera to one verdict for each passage.

Pure: it knows only the frame times that it is given. A name rests on the votes of one unbroken
track. Likeness between tracks is used only to keep quiet, about a face that is known already.
"""

from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field
from uuid import uuid4

from engine.faces.quality import Flaw
from engine.faces.views import View
from engine.packs.impostor_curve import ImpostorCurve
from stream.capture.frame import Box
from stream.decide.camera_gallery import CameraGallery
from stream.decide.voting import AT_ONCE, NEAR, SEEN_WELL, Observation, TrackVotes
from stream.scenes import Scene
from stream.skip_reasons import TOO_BRIEF
from stream.vision.tracking import Track

HOLD_S = 2.5
"""How long an unmatched face may stay hidden, to come back and be named, before it is unknown."""

LINGER_S = 4
"""An unmatched face that has come no closer for this long is unknown while still in view."""

MIN_SIGHTINGS = 3
"""Fewer, with no good view, are a flicker of the detector."""

# Likeness is stated as the rate at which two different people reach it, so it suits any model.
CHANGED_RATE = 3e-2
SAME_RATE = 1e-4
SURELY_SAME_RATE = 1e-6
"""For faces in view at once, which are two people unless one is a reflection; and for two means
of many views, since averaging makes different people on one camera more alike as well."""


@dataclass(eq=False)
class Passage:
    person_id: str | None
    first_s: float
    last_s: float
    source_box: Box
    passage_id: str = field(default_factory=lambda: uuid4().hex)


@dataclass(frozen=True)
class Decision:
    passage: Passage
    view: Observation
    votes: int
    keepers: tuple[View, ...]


@dataclass(frozen=True)
class TrackEnd:
    """Why a face's track ended as it did."""

    ballot: TrackVotes
    outcome: str
    skipped: str | None = None
    """One of SKIP_CURES, if the face was never seen well."""


class PassageDecider:
    def __init__(self, scene: Scene, curve: ImpostorCurve) -> None:
        self._scene = scene
        self._changed_below = curve.score_at(CHANGED_RATE)
        self._same_from = curve.score_at(SAME_RATE)
        self._surely_same_from = curve.score_at(SURELY_SAME_RATE)
        self.ballots: dict[Track, TrackVotes] = {}
        self._held: list[TrackVotes] = []
        self._passage_of: dict[TrackVotes, Passage] = {}
        self._latest_of: dict[str, Passage] = {}
        self._verdicts: list[Decision] = []
        self._endings: list[TrackEnd] = []

    @property
    def passages(self) -> set[Passage]:
        """Those that are not over yet."""
        return set(self._passage_of.values())

    @property
    def undecided(self) -> set[TrackVotes]:
        return {b for b in (*self.ballots.values(), *self._held) if b not in self._passage_of}

    def observe(self, seen: Mapping[Track, Box], alive: Container[Track], time_s: float) -> None:
        """Takes the tracks that a frame showed, with their source boxes, and all that live on."""
        self._forget(time_s)
        for track in [track for track in self.ballots if track not in alive]:
            self._held.append(self.ballots.pop(track))
        for track, box in seen.items():
            if track not in self.ballots:
                self.ballots[track] = TrackVotes(self._scene, track.number, time_s, time_s, box)
            ballot = self.ballots[track]
            ballot.last_s, ballot.source_box = time_s, box
            ballot.sightings += 1
            if passage := self._passage_of.get(ballot):
                self._join(ballot, passage)

    def forget_erased(self, gallery: Container[str]) -> None:
        """Nothing more may be told of someone who has left the gallery. Their face starts anew."""
        for track, ballot in self.ballots.items():
            if ballot.person_id and ballot.person_id not in gallery:
                now_s = ballot.last_s
                self.ballots[track] = TrackVotes(
                    self._scene, track.number, now_s, now_s, ballot.source_box
                )
        self._passage_of = {
            ballot: passage
            for ballot, passage in self._passage_of.items()
            if passage.person_id is None or passage.person_id in gallery
        }

    def weigh(self, track: Track, view: Observation, gallery: CameraGallery) -> None:
        """Adds a view to the track's ballot, or to a new one if the face has changed.

        That may earn a name, which is announced unless it continues that person's passage.
        """
        ballot = self.ballots[track]
        if self._is_another_face(ballot, view):
            self._held.append(ballot)
            ballot.last_s = ballot.views[-1].time_s
            ballot = TrackVotes(
                self._scene, track.number, view.time_s, view.time_s, view.source_box
            )
            self.ballots[track] = ballot
        track.in_doubt = False

        ballot.add(view)
        if len(ballot.views) == 1:
            self._resume_attempts(ballot)
        if ballot.person_id or not (person_id := ballot.vote(view)):
            return
        theirs = (p for p in self._continuable(ballot).values() if p.person_id == person_id)
        if passage := next(theirs, None):
            # They have their event, so one good view is enough to stop spending on them.
            if view.passes:
                ballot.person_id = person_id
                self._join(ballot, passage)
        elif deciding := ballot.tally(gallery.match):
            ballot.person_id = person_id
            # A face that waited long for its name may continue a passage that seemed over.
            if (passage := self._latest_of.get(person_id)) and self._follows(ballot, passage):
                self._join(ballot, passage)
            else:
                self._announce(ballot, deciding, self._scene.votes)
                self._latest_of[person_id] = self._passage_of[ballot]

    def conclude(self, time_s: float) -> tuple[list[Decision], list[TrackEnd]]:
        """Ends a frame, and hands over all that has been decided since the last call."""
        for ballot in self.ballots.values():
            lingers = len(ballot.views) > SEEN_WELL and time_s - ballot.grown_s >= LINGER_S
            if lingers and ballot not in self._passage_of and ballot.pace is not AT_ONCE:
                self._settle_unnamed(ballot, ballot.views[-1])
        for ballot in [ballot for ballot in self._held if time_s - ballot.last_s >= HOLD_S]:
            self._held.remove(ballot)
            self._endings.append(self._end(ballot))
        decided = self._verdicts, self._endings
        self._verdicts, self._endings = [], []
        return decided

    def finish(self) -> tuple[list[Decision], list[TrackEnd]]:
        """Decides on every face now, because no more frames will come."""
        self._held += self.ballots.values()
        self.ballots = {}
        return self.conclude(float("inf"))

    def _is_another_face(self, ballot: TrackVotes, view: Observation) -> bool:
        if not ballot.views:
            return False
        if ballot.person_id and view.match.score >= view.threshold - NEAR:
            return view.match.person_id != ballot.person_id
        if (vote := ballot.vote(view)) and vote == ballot.vote(ballot.views[-1]):
            return False
        return ballot.likeness(view.vector) < self._changed_below

    def _resume_attempts(self, ballot: TrackVotes) -> None:
        """Turning away for a moment must not win a stranger a first round again."""
        unnamed = [b for b in (*self._held, *self._continuable(ballot)) if b.person_id is None]
        if earlier := self._look_alike(ballot, unnamed):
            ballot.attempts += earlier.attempts

    def _end(self, ballot: TrackVotes) -> TrackEnd:
        if ballot.person_id:
            return TrackEnd(ballot, f"recognized as {ballot.person_id}")
        if ballot in self._passage_of:
            return TrackEnd(ballot, "unknown")
        if ballot.views and (heir := self._look_alike(ballot, self._undecided(ballot))):
            heir.inherit(ballot)
            return TrackEnd(ballot, f"the same face as track {heir.track_number}")
        if ballot.largest and (outcome := self._settle_unnamed(ballot, ballot.largest)):
            return TrackEnd(ballot, outcome)
        if ballot.sightings < MIN_SIGHTINGS and not ballot.views:
            return TrackEnd(ballot, "a glimpse")
        # A face that grew large enough failed for its other flaws.
        flaws = [flaw for flaw, _ in ballot.flaws.most_common() if flaw != Flaw.TOO_SMALL]
        reason = flaws[0] if flaws else TOO_BRIEF if ballot.views else Flaw.TOO_SMALL
        return TrackEnd(ballot, f"never seen well: {reason.replace('_', ' ')}", reason)

    def _settle_unnamed(self, ballot: TrackVotes, view: Observation) -> str | None:
        """Returns the outcome, or None if the face was not seen well enough for one."""
        if known := self._look_alike(ballot, self._continuable(ballot)):
            self._join(ballot, self._passage_of[known])
            outcome = f"the same face as track {known.track_number}"
        elif ballot.good_views >= SEEN_WELL and not ballot.was_winning:
            self._announce(ballot, view, votes=0)
            outcome = "unknown"
        else:
            return None
        ballot.accounted_for = True
        return outcome

    def _continuable(self, ballot: TrackVotes) -> dict[TrackVotes, Passage]:
        """The known faces whose passage was not over when this one appeared."""
        return {other: p for other, p in self._passage_of.items() if self._follows(ballot, p)}

    def _follows(self, ballot: TrackVotes, passage: Passage) -> bool:
        return ballot.known_from_s - passage.last_s <= self._scene.passage_gap_s

    def _undecided(self, ballot: TrackVotes) -> list[TrackVotes]:
        others = [*self.ballots.values(), *self._held]
        return [other for other in others if other is not ballot and other not in self._passage_of]

    def _look_alike(self, ballot: TrackVotes, others: Iterable[TrackVotes]) -> TrackVotes | None:
        def excess(other: TrackVotes) -> float:
            together = min(ballot.last_s, other.last_s) > max(ballot.first_s, other.first_s)
            both_clear = min(ballot.good_views, other.good_views) > SEEN_WELL
            needed = self._surely_same_from if together or both_clear else self._same_from
            return ballot.likeness(other.appearance) - needed

        best = max(others, key=excess, default=None)
        return best if best and excess(best) >= 0 else None

    def _announce(self, ballot: TrackVotes, view: Observation, votes: int) -> None:
        passage = Passage(ballot.person_id, ballot.known_from_s, ballot.last_s, ballot.source_box)
        self._passage_of[ballot] = passage
        self._verdicts.append(Decision(passage, view, votes, ballot.keepers() if votes else ()))

    def _join(self, ballot: TrackVotes, passage: Passage) -> None:
        self._passage_of[ballot] = passage
        if ballot.known_until_s > passage.last_s:
            passage.last_s, passage.source_box = ballot.known_until_s, ballot.source_box

    def _forget(self, time_s: float) -> None:
        """Drops the faces of passages that are over. This is the only memory of a stranger."""
        gap_s, ballots = self._scene.passage_gap_s, (*self.ballots.values(), *self._held)
        oldest_s = min((ballot.first_s for ballot in ballots), default=time_s)
        self._latest_of = {
            who: p for who, p in self._latest_of.items() if oldest_s - p.last_s <= gap_s
        }
        # A face that is being looked at may yet prove to continue one that left just before it.
        undecided = [ballot.first_s for ballot in ballots if not ballot.settled]
        since_s = max(min(undecided, default=time_s), time_s - gap_s)
        self._passage_of = {
            ballot: passage
            for ballot, passage in self._passage_of.items()
            if since_s - ballot.last_s <= gap_s or ballot in self.ballots.values()
        }
