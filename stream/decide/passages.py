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
    observation: Observation
    votes: int
    collectable_views: tuple[View, ...]


@dataclass(frozen=True)
class TrackEnd:
    """Why a face's track ended as it did."""

    face: TrackVotes
    outcome: str
    skipped: str | None = None
    """One of SKIP_CURES, if the face was never seen well."""


class PassageDecider:
    def __init__(self, scene: Scene, curve: ImpostorCurve) -> None:
        self._scene = scene
        self._changed_below = curve.score_at(CHANGED_RATE)
        self._same_from = curve.score_at(SAME_RATE)
        self._surely_same_from = curve.score_at(SURELY_SAME_RATE)
        self.faces: dict[Track, TrackVotes] = {}
        self._held: list[TrackVotes] = []
        self._passage_of: dict[TrackVotes, Passage] = {}
        self._latest_of: dict[str, Passage] = {}
        self._decisions: list[Decision] = []
        self._track_ends: list[TrackEnd] = []

    @property
    def passages(self) -> set[Passage]:
        """Those that are not over yet."""
        return set(self._passage_of.values())

    @property
    def undecided(self) -> set[TrackVotes]:
        return {b for b in (*self.faces.values(), *self._held) if b not in self._passage_of}

    def update_tracks(
        self, seen: Mapping[Track, Box], alive: Container[Track], time_s: float
    ) -> None:
        """Takes the tracks that a frame showed, with their source boxes, and all that live on."""
        self._forget(time_s)
        for track in [track for track in self.faces if track not in alive]:
            self._held.append(self.faces.pop(track))
        for track, box in seen.items():
            if track not in self.faces:
                self.faces[track] = TrackVotes(self._scene, track.number, time_s, time_s, box)
            face = self.faces[track]
            face.last_s, face.source_box = time_s, box
            face.sightings += 1
            if passage := self._passage_of.get(face):
                self._join(face, passage)

    def forget_erased(self, gallery: Container[str]) -> None:
        """Nothing more may be told of someone who has left the gallery. Their face starts anew."""
        for track, face in self.faces.items():
            if face.person_id and face.person_id not in gallery:
                now_s = face.last_s
                self.faces[track] = TrackVotes(
                    self._scene, track.number, now_s, now_s, face.source_box
                )
        self._passage_of = {
            face: passage
            for face, passage in self._passage_of.items()
            if passage.person_id is None or passage.person_id in gallery
        }

    def add_observation(
        self, track: Track, observation: Observation, gallery: CameraGallery
    ) -> None:
        """Adds a view to the track's ballot, or to a new one if the face has changed.

        That may earn a name, which is announced unless it continues that person's passage.
        """
        face = self.faces[track]
        if self._is_another_face(face, observation):
            self._held.append(face)
            face.last_s = face.observations[-1].time_s
            face = TrackVotes(
                self._scene,
                track.number,
                observation.time_s,
                observation.time_s,
                observation.source_box,
            )
            self.faces[track] = face
        track.in_doubt = False

        face.add(observation)
        if len(face.observations) == 1:
            self._resume_attempts(face)
        if face.person_id or not (person_id := face.vote_of(observation)):
            return
        theirs = (p for p in self._continuable(face).values() if p.person_id == person_id)
        if passage := next(theirs, None):
            # They have their event, so one good view is enough to stop spending on them.
            if observation.passes:
                face.person_id = person_id
                self._join(face, passage)
        elif deciding := face.decide_name(gallery.match):
            face.person_id = person_id
            # A face that waited long for its name may continue a passage that seemed over.
            if (passage := self._latest_of.get(person_id)) and self._follows(face, passage):
                self._join(face, passage)
            else:
                self._announce(face, deciding, self._scene.votes)
                self._latest_of[person_id] = self._passage_of[face]

    def end_frame(self, time_s: float) -> tuple[list[Decision], list[TrackEnd]]:
        """Ends a frame, and hands over all that has been decided since the last call."""
        for face in self.faces.values():
            lingers = len(face.observations) > SEEN_WELL and time_s - face.grown_s >= LINGER_S
            if lingers and face not in self._passage_of and face.pace is not AT_ONCE:
                self._settle_unnamed(face, face.observations[-1])
        for face in [face for face in self._held if time_s - face.last_s >= HOLD_S]:
            self._held.remove(face)
            self._track_ends.append(self._end(face))
        decided = self._decisions, self._track_ends
        self._decisions, self._track_ends = [], []
        return decided

    def finish(self) -> tuple[list[Decision], list[TrackEnd]]:
        """Decides on every face now, because no more frames will come."""
        self._held += self.faces.values()
        self.faces = {}
        return self.end_frame(float("inf"))

    def _is_another_face(self, face: TrackVotes, observation: Observation) -> bool:
        if not face.observations:
            return False
        if face.person_id and observation.match.score >= observation.threshold - NEAR:
            return observation.match.person_id != face.person_id
        if (vote := face.vote_of(observation)) and vote == face.vote_of(face.observations[-1]):
            return False
        return face.likeness(observation.vector) < self._changed_below

    def _resume_attempts(self, face: TrackVotes) -> None:
        """Turning away for a moment must not win a stranger a first round again."""
        unnamed = [b for b in (*self._held, *self._continuable(face)) if b.person_id is None]
        if earlier := self._look_alike(face, unnamed):
            face.attempts += earlier.attempts

    def _end(self, face: TrackVotes) -> TrackEnd:
        if face.person_id:
            return TrackEnd(face, f"recognized as {face.person_id}")
        if face in self._passage_of:
            return TrackEnd(face, "unknown")
        if face.observations and (heir := self._look_alike(face, self._undecided(face))):
            heir.inherit(face)
            return TrackEnd(face, f"the same face as track {heir.track_number}")
        if face.largest and (outcome := self._settle_unnamed(face, face.largest)):
            return TrackEnd(face, outcome)
        if face.sightings < MIN_SIGHTINGS and not face.observations:
            return TrackEnd(face, "a glimpse")
        # A face that grew large enough failed for its other flaws.
        flaws = [flaw for flaw, _ in face.flaws.most_common() if flaw != Flaw.TOO_SMALL]
        reason = flaws[0] if flaws else TOO_BRIEF if face.observations else Flaw.TOO_SMALL
        return TrackEnd(face, f"never seen well: {reason.replace('_', ' ')}", reason)

    def _settle_unnamed(self, face: TrackVotes, observation: Observation) -> str | None:
        """Returns the outcome, or None if the face was not seen well enough for one."""
        if known := self._look_alike(face, self._continuable(face)):
            self._join(face, self._passage_of[known])
            outcome = f"the same face as track {known.track_number}"
        elif face.good_views >= SEEN_WELL and not face.was_winning:
            self._announce(face, observation, votes=0)
            outcome = "unknown"
        else:
            return None
        face.reported_unnamed = True
        return outcome

    def _continuable(self, face: TrackVotes) -> dict[TrackVotes, Passage]:
        """The known faces whose passage was not over when this one appeared."""
        return {other: p for other, p in self._passage_of.items() if self._follows(face, p)}

    def _follows(self, face: TrackVotes, passage: Passage) -> bool:
        return face.known_from_s - passage.last_s <= self._scene.passage_gap_s

    def _undecided(self, face: TrackVotes) -> list[TrackVotes]:
        others = [*self.faces.values(), *self._held]
        return [other for other in others if other is not face and other not in self._passage_of]

    def _look_alike(self, face: TrackVotes, others: Iterable[TrackVotes]) -> TrackVotes | None:
        def excess(other: TrackVotes) -> float:
            together = min(face.last_s, other.last_s) > max(face.first_s, other.first_s)
            both_clear = min(face.good_views, other.good_views) > SEEN_WELL
            needed = self._surely_same_from if together or both_clear else self._same_from
            return face.likeness(other.appearance) - needed

        best = max(others, key=excess, default=None)
        return best if best and excess(best) >= 0 else None

    def _announce(self, face: TrackVotes, observation: Observation, votes: int) -> None:
        passage = Passage(face.person_id, face.known_from_s, face.last_s, face.source_box)
        self._passage_of[face] = passage
        self._decisions.append(
            Decision(passage, observation, votes, face.collectable_views() if votes else ())
        )

    def _join(self, face: TrackVotes, passage: Passage) -> None:
        self._passage_of[face] = passage
        if face.known_until_s > passage.last_s:
            passage.last_s, passage.source_box = face.known_until_s, face.source_box

    def _forget(self, time_s: float) -> None:
        """Drops the faces of passages that are over. This is the only memory of a stranger."""
        gap_s, faces = self._scene.passage_gap_s, (*self.faces.values(), *self._held)
        oldest_s = min((face.first_s for face in faces), default=time_s)
        self._latest_of = {
            who: p for who, p in self._latest_of.items() if oldest_s - p.last_s <= gap_s
        }
        # A face that is being looked at may yet prove to continue one that left just before it.
        undecided = [face.first_s for face in faces if not face.settled]
        since_s = max(min(undecided, default=time_s), time_s - gap_s)
        self._passage_of = {
            face: passage
            for face, passage in self._passage_of.items()
            if since_s - face.last_s <= gap_s or face in self.faces.values()
        }
