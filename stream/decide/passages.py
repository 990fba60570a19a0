"""Decides each passage at one camera: a name or `unknown`, and one event however many tracks.

A name rests on the votes of one unbroken track (see `voting`). Similarity between tracks never
gives a name; it only prevents a second event for a face that has one. The logic is pure: it knows
only the frame times that it is given.
"""

from collections.abc import Container, Iterable, Mapping
from dataclasses import replace

from engine.packs.impostor_curve import ImpostorCurve
from stream.capture.frame import Box
from stream.decide.camera_gallery import CameraGallery
from stream.decide.liveness import EVEN_ODDS, Liveness, judge
from stream.decide.outcomes import Decision, Passage, TrackEnd, never_seen_well
from stream.decide.pacing import AT_ONCE, pace
from stream.decide.voting import MIN_GOOD_VIEWS, NEAR_THRESHOLD, Observation, TrackVotes
from stream.scenes import Scene
from stream.skip_reasons import MOTIONLESS
from stream.vision.tracking import Track

RETURN_WAIT_S = 2.5
"""How long an unmatched face may stay hidden, to come back and be named, before it is unknown."""

LINGER_S = 4
"""An unmatched face that has come no closer for this long is unknown while still in view."""

# Each similarity is given as the share of pairs of different people who reach it, which suits any
# model. Under CHANGED_RATE's, a track shows another face. From SAME_RATE's, two faces are one.
CHANGED_RATE = 3e-2
SAME_RATE = 1e-4
SURELY_SAME_RATE = 1e-6
"""A stricter SAME_RATE for two cases. Faces in view at once are two people, unless one is a
reflection. And averaging many views makes different people on one camera more alike as well."""

UNCHANGED_RATE = 1e-9
"""Only a view this like a face's earlier ones rules out that a look-alike took over its track."""


class PassageDecider:
    """Keeps one camera's faces and passages.

    For each frame, call `update_tracks`, `forget_erased`, `add_observation` for each view, and
    `end_frame`, in that order.
    """

    def __init__(self, scene: Scene, model_id: str, curve: ImpostorCurve) -> None:
        self._scene, self._model_id = scene, model_id
        self._changed_below = curve.score_at(CHANGED_RATE)
        self._same_from = curve.score_at(SAME_RATE)
        self._surely_same_from = curve.score_at(SURELY_SAME_RATE)
        self._unchanged_from = curve.score_at(UNCHANGED_RATE)
        self.faces: dict[Track, TrackVotes] = {}
        """The face that each live track shows now."""
        self._out_of_view: list[TrackVotes] = []
        """Faces that have lost their track, and wait RETURN_WAIT_S for their outcome."""
        self._passage_of: dict[TrackVotes, Passage] = {}
        self._last_passage_of: dict[tuple[str, bool], Passage] = {}
        """By person, and by whether it is a spoof."""
        self._decisions: list[Decision] = []
        self._track_ends: list[TrackEnd] = []

    @property
    def passages(self) -> set[Passage]:
        """The passages that are not over yet."""
        return set(self._passage_of.values())

    @property
    def undecided(self) -> set[TrackVotes]:
        """The faces that belong to no passage yet."""
        return set(self._undecided())

    def passage_of(self, face: TrackVotes) -> Passage | None:
        return self._passage_of.get(face)

    def update_tracks(
        self, seen: Mapping[Track, Box], alive: Container[Track], time_s: float
    ) -> None:
        """Begins a frame. `seen` has the source box of each track in it; `alive` has all tracks."""
        self._forget_ended_passages(time_s)
        for track in [track for track in self.faces if track not in alive]:
            self._out_of_view.append(self.faces.pop(track))
        for track, box in seen.items():
            face = self.faces.get(track) or self._start_face(track, time_s, box)
            face.last_s, face.source_box = time_s, box
            face.sightings += 1
            if passage := self._passage_of.get(face):
                self._join(face, passage)

    def forget_erased(self, gallery: Container[str]) -> None:
        """Drops the name and open passage of anyone who is no longer in the gallery.

        Nothing more is then published about them. If their face is still in view, voting restarts.
        """
        for track, face in self.faces.items():
            if face.person_id and face.person_id not in gallery:
                self._start_face(track, face.last_s, face.source_box)
        for face in (*self.faces.values(), *self._out_of_view):
            if face.claim and face.claim.match.person_id not in gallery:
                face.claim = None
        self._passage_of = {
            face: passage
            for face, passage in self._passage_of.items()
            if passage.person_id is None or passage.person_id in gallery
        }

    def add_observation(
        self, track: Track, observation: Observation, gallery: CameraGallery
    ) -> None:
        """Adds an observation to the track's face, or to a new face if the track has jumped.

        That may earn a name, which gives a decision unless it continues that person's passage.
        """
        face = self.faces[track]
        # The person themselves may take over the track of their picture, and are judged anew.
        may_be_real = track.in_doubt and face.liveness is Liveness.SPOOF
        if may_be_real or self._is_another_face(face, observation):
            self._out_of_view.append(face)
            face.last_s = face.observations[-1].time_s
            face = self._start_face(track, observation.time_s, observation.source_box)
            face.may_have_changed = True
        elif track.in_doubt and face.observations:
            face.may_have_changed |= face.similarity(observation.vector) < self._unchanged_from
        track.in_doubt = False

        face.add(observation)
        if len(face.observations) == 1:
            self._resume_attempts(face)
        if face.person_id is None:
            self._decide_name(face, observation, gallery)

    def end_frame(self, time_s: float) -> tuple[list[Decision], list[TrackEnd]]:
        """Ends a frame, and hands over all that has been decided since the last call."""
        for face in self.faces.values():
            lingers = len(face.observations) > MIN_GOOD_VIEWS and time_s - face.grown_s >= LINGER_S
            if lingers and face.claim:
                self._judge(face, face.claim, is_final=True)
            elif lingers and face not in self._passage_of and pace(face) is not AT_ONCE:
                self._settle_unnamed(face, face.observations[-1])
        for face in [face for face in self._out_of_view if time_s - face.last_s >= RETURN_WAIT_S]:
            self._out_of_view.remove(face)
            track_end = self._end_track(face)
            self._track_ends.append(replace(track_end, passage=self.passage_of(face)))
        decided = self._decisions, self._track_ends
        self._decisions, self._track_ends = [], []
        return decided

    def finish(self) -> tuple[list[Decision], list[TrackEnd]]:
        """Decides on every face now, because no more frames will come."""
        self._out_of_view += self.faces.values()
        self.faces = {}
        return self.end_frame(float("inf"))

    def _start_face(self, track: Track, time_s: float, box: Box) -> TrackVotes:
        self.faces[track] = TrackVotes(self._scene, track.number, time_s, time_s, box)
        return self.faces[track]

    def _decide_name(
        self, face: TrackVotes, observation: Observation, gallery: CameraGallery
    ) -> None:
        """Names the face if it continues a person's passage, or if its votes earn the name."""
        person_id = face.vote_of(observation)
        if not person_id:
            return
        real = next((p for p in self._passages_of(person_id, face) if not p.is_spoof), None)
        score = observation.live_score
        # This passage has its event already, so one view over the threshold is enough.
        if real and observation.passes and (score is None or score() >= EVEN_ODDS):
            face.person_id, face.liveness, face.claim = person_id, real.liveness, None
            self._join(face, real)
        elif deciding := face.decide_name(gallery.match):
            self._judge(face, deciding, is_final=False)

    def _judge(self, face: TrackVotes, deciding: Observation, *, is_final: bool) -> None:
        """Names a face whose votes have earned it, once it is known to be live or a picture."""
        face.claim, person_id = deciding, str(deciding.match.person_id)
        if deciding.live_score is None:
            self._name(face, deciding, Liveness.UNCHECKED)
            return
        is_suspect = any(passage.is_spoof for passage in self._passages_of(person_id, face))
        if verdict := judge(face.live_scores(person_id), is_suspect=is_suspect, is_final=is_final):
            self._name(face, deciding, verdict)

    def _name(self, face: TrackVotes, deciding: Observation, liveness: Liveness) -> None:
        """Gives the face its name and verdict, and opens a passage unless it belongs to one."""
        person_id, is_spoof = str(deciding.match.person_id), liveness is Liveness.SPOOF
        face.person_id, face.liveness, face.claim = person_id, liveness, None
        same = self._last_passage_of.get((person_id, is_spoof))
        real = self._last_passage_of.get((person_id, False))
        # A face that waited long for its name may continue a passage that seemed over.
        if same and self._follows(face, same):
            self._join(face, same)
        # While someone is there themselves, a picture of them is their reflection, and no fraud.
        elif real and is_spoof and real.last_s >= face.first_s:
            self._passage_of.pop(face, None)
        else:
            self._open_passage(face, deciding, self._scene.votes)
            self._last_passage_of[person_id, is_spoof] = self._passage_of[face]

    def _is_another_face(self, face: TrackVotes, observation: Observation) -> bool:
        if not face.observations:
            return False
        if face.person_id and observation.match.score >= observation.threshold - NEAR_THRESHOLD:
            return observation.match.person_id != face.person_id
        if (vote := face.vote_of(observation)) and vote == face.vote_of(face.observations[-1]):
            return False
        return face.similarity(observation.vector) < self._changed_below

    def _resume_attempts(self, face: TrackVotes) -> None:
        """Carries over the attempts of the same face on an earlier track. Otherwise a stranger
        could get the first round's lower threshold again by turning away for a moment."""
        unnamed = [
            other
            for other in (*self._out_of_view, *self._continuable(face))
            if other.person_id is None
        ]
        if earlier := self._same_face(face, unnamed):
            face.attempts += earlier.attempts

    def _end_track(self, face: TrackVotes) -> TrackEnd:
        if face.claim:
            self._judge(face, face.claim, is_final=True)
        if face.person_id:
            words = "a picture of" if face.liveness is Liveness.SPOOF else "recognized as"
            return TrackEnd(face, f"{words} {face.person_id}")
        if face in self._passage_of:
            return TrackEnd(face, "unknown")
        if face.is_picture:
            return TrackEnd(face, "a picture that hangs in view", MOTIONLESS)
        if face.observations and (successor := self._same_face(face, self._undecided(but=face))):
            successor.inherit(face)
            return TrackEnd(face, f"the same face as track {successor.track_number}")
        if face.largest and (outcome := self._settle_unnamed(face, face.largest)):
            return TrackEnd(face, outcome)
        return never_seen_well(face)

    def _settle_unnamed(self, face: TrackVotes, observation: Observation) -> str | None:
        """Adds a face without a name to the passage of the same face, or else reports it unknown.

        Returns the outcome, or None if the face was not seen well enough for one.
        """
        if known := self._same_face(face, self._continuable(face)):
            self._join(face, self._passage_of[known])
            outcome = f"the same face as track {known.track_number}"
        elif face.good_views >= MIN_GOOD_VIEWS and not face.was_winning:
            self._open_passage(face, observation, votes=0)
            outcome = "unknown"
        else:
            return None
        face.settled_unnamed = True
        return outcome

    def _continuable(self, face: TrackVotes) -> dict[TrackVotes, Passage]:
        """The known faces whose passage was not over when this one appeared."""
        return {other: p for other, p in self._passage_of.items() if self._follows(face, p)}

    def _passages_of(self, person_id: str, face: TrackVotes) -> list[Passage]:
        return [each for each in self._continuable(face).values() if each.person_id == person_id]

    def _follows(self, face: TrackVotes, passage: Passage) -> bool:
        return face.known_from_s - passage.last_s <= self._scene.passage_gap_s

    def _undecided(self, but: TrackVotes | None = None) -> list[TrackVotes]:
        faces = (*self.faces.values(), *self._out_of_view)
        return [f for f in faces if f is not but and f not in self._passage_of and not f.person_id]

    def _same_face(self, face: TrackVotes, others: Iterable[TrackVotes]) -> TrackVotes | None:
        """The most similar of the others, if it is similar enough to be the same person."""

        def excess(other: TrackVotes) -> float:
            together = min(face.last_s, other.last_s) > max(face.first_s, other.first_s)
            both_clear = min(face.good_views, other.good_views) > MIN_GOOD_VIEWS
            needed = self._surely_same_from if together or both_clear else self._same_from
            return face.similarity(other.appearance) - needed

        best = max(others, key=excess, default=None)
        return best if best and excess(best) >= 0 else None

    def _open_passage(self, face: TrackVotes, observation: Observation, votes: int) -> None:
        passage = Passage(
            face.person_id, face.known_from_s, face.last_s, face.source_box, face.liveness
        )
        self._passage_of[face] = passage
        decision = Decision(passage, observation, votes)
        if passage.event_type == "recognized":
            views, lesson = face.collectable_views(), face.lesson(observation, self._model_id)
            decision = replace(decision, collectable_views=views, lesson=lesson)
        self._decisions.append(decision)

    def _join(self, face: TrackVotes, passage: Passage) -> None:
        self._passage_of[face] = passage
        if face.known_until_s > passage.last_s:
            passage.last_s, passage.source_box = face.known_until_s, face.source_box

    def _forget_ended_passages(self, time_s: float) -> None:
        """Drops passages that are over, with their faces. Nothing else remembers a stranger."""
        gap_s, faces = self._scene.passage_gap_s, (*self.faces.values(), *self._out_of_view)
        oldest_s = min((face.first_s for face in faces), default=time_s)
        self._last_passage_of = {
            who: p for who, p in self._last_passage_of.items() if oldest_s - p.last_s <= gap_s
        }
        # A face that is being looked at may yet prove to continue one that left just before it.
        undecided = [face.first_s for face in faces if not face.settled]
        since_s = max(min(undecided, default=time_s), time_s - gap_s)
        self._passage_of = {
            face: passage
            for face, passage in self._passage_of.items()
            if since_s - face.last_s <= gap_s or face in self.faces.values()
        }
