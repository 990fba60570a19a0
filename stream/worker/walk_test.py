"""The walk test: how each face at one camera is seen, what comes of it, and what to change.

It only looks on, so it changes no decision. It keeps a few numbers for each face, and no pixels or
vectors. Of a face without a name it does not tell whom it resembled.
"""

from collections import deque
from dataclasses import dataclass, field
from statistics import median
from uuid import uuid4
from weakref import WeakKeyDictionary

from pydantic import BaseModel, RootModel

from engine.faces.quality import Limits, Quality
from stream.camera_analysis import CameraAnalysis
from stream.capture.frame import Frame
from stream.decide.outcomes import MIN_SIGHTINGS, Passage, TrackEnd, never_seen_well
from stream.decide.voting import NEAR_THRESHOLD, TrackVotes
from stream.decide.walk_advice import (
    GOOD_WIDTHS,
    Circumstances,
    Figures,
    Verdict,
    advise,
    weaknesses,
)
from stream.pipeline import FrameResult
from stream.vision.face_finder import FaceFinder, brightness
from stream.vision.tracking import Track

KEPT_S = 5
"""How long a face that has left is still reported, so that a lost message loses no verdict."""

MAX_MEASURED = 6
"""How many faces of a frame are measured, so that a test in a crowd slows no camera."""

VIEWS_KEPT = 50

SMALLEST_SHARE = 0.6
"""Our own search finds faces down to this share of the scene's smallest. Its cost grows with the
inverse square."""


class Passer(BaseModel, frozen=True, use_attribute_docstrings=True):
    """One passage, or one face that belongs to none."""

    id: str
    time_s: float
    """When it came into view, as Unix time."""
    final: bool
    """It has left. A face that comes back within its passage is reported under the same id."""
    verdict: Verdict
    person_id: str | None
    width_px: int
    """At its widest."""
    light_percent: int
    """The face's mean brightness."""
    turn_deg: int | None
    """Null if it was never clear enough to tell."""
    weak: list[str]
    """Which of `size`, `light`, `angle` and `focus` are past their limit or near it."""
    advice: str | None


Passers = RootModel[list[Passer]]


@dataclass
class Notes:
    """The measurements of one face."""

    time_s: float
    id: str = field(default_factory=lambda: uuid4().hex)
    rough: Figures = field(default_factory=lambda: Figures(0, 0))
    """Of its widest box, for a face that is never clear enough to be measured."""
    qualities: deque[Quality] = field(default_factory=lambda: deque(maxlen=VIEWS_KEPT))
    frames_outside: int = 0
    """In how many frames it was outside the zone."""
    frames_analysed: int = 0
    """In how many the analysis followed it too. Only our own search counts these."""

    def add(self, finder: FaceFinder, frame: Frame, track: Track, *, measure: bool) -> None:
        if track.width_px > self.rough.width_px:
            self.rough = Figures(track.width_px, brightness(frame, track))
        if measure and (quality := finder.measure(frame, track)):
            self.qualities.append(quality)

    def figures(self, limits: Limits, verdict: Verdict) -> Figures:
        """The views behind the verdict, as one: those with its flaw, or else the large enough."""
        flawed = [each for each in self.qualities if str(limits.flaw(each)) == verdict]
        large = [each for each in self.qualities if each.width_px >= limits.min_width_px]
        views = flawed or large or self.qualities
        if not views:
            return self.rough
        return Figures(
            max(each.width_px for each in views),
            median(each.brightness for each in views),
            median(each.turn_deg for each in views),
            median(each.sharpness for each in views),
        )


class WalkTest:
    """Follows one analysis. Give it every frame's result."""

    def __init__(self, analysis: CameraAnalysis) -> None:
        self._limits = analysis.camera.scene.limits
        # The analysis never finds faces outside the zone or far too small, so we search too.
        self._finder = analysis.finder.widened(round(SMALLEST_SHARE * self._limits.min_width_px))
        # The keys hold vectors, and must not outlive the decider's own use of them.
        self._faces: WeakKeyDictionary[TrackVotes, Notes] = WeakKeyDictionary()
        self._passages: WeakKeyDictionary[Passage, Notes] = WeakKeyDictionary()
        self._own_tracks: dict[Track, Notes] = {}
        self._left: list[tuple[float, Passer]] = []

    def record(self, result: FrameResult) -> list[Passer]:
        """The faces that are in view or await their verdict, and those that have just left."""
        analysis, frame = result.analysis, result.frame
        seen = [track for track in analysis.decider.faces if track.last_s == frame.time_s]
        overlooked = self._find_overlooked(analysis.finder, frame, seen)
        for rank, track in enumerate(sorted(seen, key=lambda track: -track.width_px)):
            notes = self._faces.setdefault(analysis.decider.faces[track], Notes(frame.captured_s))
            notes.frames_outside = self._frames_outside(track)
            notes.add(analysis.finder, frame, track, measure=rank < MAX_MEASURED)

        ended = [self._passer(result, each.face, each) for each in result.track_ends]
        present = [self._passer(result, face, None) for face in list(self._faces)]
        passers = [each for each in (*overlooked, *ended, *present) if each]
        self._left = [(at_s, each) for at_s, each in self._left if frame.time_s - at_s < KEPT_S]
        self._left += [(frame.time_s, each) for each in passers if each.final]
        reported = [each for _, each in self._left] + [each for each in passers if not each.final]
        return list({each.id: each for each in reported}.values())

    def _passer(self, result: FrameResult, face: TrackVotes, end: TrackEnd | None) -> Passer | None:
        """None for a flicker of the detector, and for a face that another track carries on."""
        passage = end.passage if end else result.analysis.decider.passage_of(face)
        if passage and face in self._faces:
            self._share_notes(face, passage)
        notes = self._faces.pop(face, None) if end else self._faces[face]
        verdict = _verdict(face, passage, end)
        if notes is None or verdict is None:
            return None
        person_id = passage.person_id if passage else face.person_id
        circumstances = Circumstances(
            nobody_enrolled=result.nobody_enrolled,
            fits_two=any(each.passes and not face.vote_of(each) for each in face.observations),
            came_close=any(
                each.match.score >= each.threshold - NEAR_THRESHOLD for each in face.observations
            ),
            cut_short_by_zone=notes.frames_outside >= MIN_SIGHTINGS,
        )
        return self._report(notes, verdict, circumstances, person_id, final=end is not None)

    def _share_notes(self, face: TrackVotes, passage: Passage) -> None:
        """A passage may have many tracks, and is reported once, like its event."""
        own = self._faces[face]
        shared = self._passages.setdefault(passage, Notes(own.time_s, rough=own.rough))
        if shared is not own:
            shared.qualities += own.qualities
            self._faces[face] = shared

    def _find_overlooked(self, theirs: FaceFinder, frame: Frame, seen: list[Track]) -> list[Passer]:
        """The faces that only our own search follows. `seen` has the analysis's tracks."""
        for rank, track in enumerate(self._finder.find(frame)):
            notes = self._own_tracks.setdefault(track, Notes(frame.captured_s))
            notes.frames_outside += not theirs.is_in_zone(track)
            if any(map(track.covers, seen)):
                notes.frames_analysed += 1
            elif notes.frames_analysed < MIN_SIGHTINGS:
                notes.add(self._finder, frame, track, measure=rank < MAX_MEASURED)
        followed, alive = self._own_tracks, self._finder.tracks
        self._own_tracks = {track: followed[track] for track in alive}
        return [
            self._report(notes, verdict, Circumstances(), final=track not in alive)
            for track, notes in followed.items()
            if (verdict := self._why_overlooked(track, notes))
        ]

    def _why_overlooked(self, track: Track, notes: Notes) -> Verdict | None:
        # Without a view that could be measured, it may well be no face.
        is_a_face = track.sightings >= MIN_SIGHTINGS and notes.qualities
        if not is_a_face or notes.frames_analysed >= MIN_SIGHTINGS:
            return None
        if notes.frames_outside > track.sightings / 2:
            return Verdict.OUTSIDE_ZONE
        is_small = notes.rough.width_px < GOOD_WIDTHS * self._limits.min_width_px
        return Verdict.TOO_SMALL if is_small else None

    def _frames_outside(self, track: Track) -> int:
        """In how many frames the face on this track was seen outside the zone."""
        same = (notes for other, notes in self._own_tracks.items() if other.covers(track))
        return max((notes.frames_outside for notes in same), default=0)

    def _report(
        self,
        notes: Notes,
        verdict: Verdict,
        circumstances: Circumstances,
        person_id: str | None = None,
        *,
        final: bool,
    ) -> Passer:
        figures = notes.figures(self._limits, verdict)
        weak = weaknesses(figures, self._limits)
        return Passer(
            id=notes.id,
            time_s=notes.time_s,
            final=final,
            verdict=verdict,
            person_id=person_id,
            width_px=int(figures.width_px),
            light_percent=round(figures.brightness / 255 * 100),
            turn_deg=None if figures.turn_deg is None else round(figures.turn_deg),
            weak=list(weak),
            advice=advise(verdict, weak, circumstances),
        )


def _verdict(face: TrackVotes, passage: Passage | None, end: TrackEnd | None) -> Verdict | None:
    if passage:
        return Verdict(passage.event_type)
    if face.person_id:
        return Verdict.SPOOF  # the reflection of someone who is there, which gives no event
    if not end and face.observations:
        return Verdict.UNDECIDED
    # Someone who stands too far off should learn so without having to leave first.
    skipped = (end or never_seen_well(face)).skipped
    return Verdict(skipped) if skipped else None
