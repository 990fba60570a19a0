"""What comes of a face: its passage, the decision that opens one, and the end of its track."""

from dataclasses import dataclass, field
from typing import Literal
from uuid import uuid4

from engine.faces.quality import Flaw
from engine.faces.views import View
from gallery.learning import Lesson
from stream.capture.frame import Box
from stream.decide.liveness import Liveness
from stream.decide.voting import Observation, TrackVotes
from stream.skip_reasons import TOO_BRIEF

MIN_SIGHTINGS = 3
"""A face that was detected in fewer frames, with no good view, is a flicker of the detector."""


@dataclass(eq=False)
class Passage:
    """One stay of one person in front of one camera. It may span tracks, and has one event."""

    person_id: str | None
    first_s: float
    last_s: float
    source_box: Box
    liveness: Liveness = Liveness.UNCHECKED
    passage_id: str = field(default_factory=lambda: uuid4().hex)

    @property
    def is_spoof(self) -> bool:
        """A picture of someone is a passage of its own, so that it never hides theirs."""
        return self.liveness is Liveness.SPOOF

    @property
    def event_type(self) -> Literal["recognized", "unknown", "spoof"]:
        if self.is_spoof:
            return "spoof"
        return "recognized" if self.person_id else "unknown"


@dataclass(frozen=True)
class Decision:
    """The start of a passage, which becomes its event. An `unknown` has no votes."""

    passage: Passage
    observation: Observation
    votes: int
    collectable_views: tuple[View, ...] = ()
    lesson: Lesson | None = None


@dataclass(frozen=True)
class TrackEnd:
    """Why a face's track ended as it did."""

    face: TrackVotes
    outcome: str
    skipped: str | None = None
    """A key of SKIP_CURES, if the face was never seen well."""
    passage: Passage | None = None
    """The passage that the face belongs to."""


def never_seen_well(face: TrackVotes) -> TrackEnd:
    """The end of a face that gives no event, with the reason to count it under."""
    if face.sightings < MIN_SIGHTINGS and not face.observations:
        return TrackEnd(face, "a glimpse")
    # A face that grew large enough failed for its other flaws.
    flaws = [flaw for flaw, _ in face.flaws.most_common() if flaw != Flaw.TOO_SMALL]
    otherwise = TOO_BRIEF if face.observations else Flaw.TOO_SMALL
    reason = flaws[0] if flaws else otherwise
    return TrackEnd(face, f"never seen well: {reason.replace('_', ' ')}", reason)
