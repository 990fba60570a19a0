"""When the next view of a face is worth its cost, and when a face is too still to be a person."""

import math
from dataclasses import dataclass

from engine.faces.detections import centre_of
from stream.decide.voting import GROWTH, MIN_GOOD_VIEWS, NEAR_THRESHOLD, TrackVotes
from stream.vision.tracking import Track

CLOSE_WIDTHS = 2
"""A face is close to the camera when it is this many times as wide as the scene's smallest."""

FULL_DETAIL_PX = 72
"""An aligned face is about this wide, so a larger one shows the embedder nothing more."""

WALKED_WIDTHS = 0.5
"""Two views of a face that lie this share of its width apart show that it is no portrait."""

STILL_S = 2
RESTING_S = 60
"""A face is taken for a picture after this long without any movement: the first if it has no name
and has never walked, and otherwise the second."""

PASSER_LOOK_S = 5
"""A passer is checked for movement this often, which is enough to time RESTING_S."""


@dataclass(frozen=True)
class Pace:
    """When the next view is due: after `wait_s`, or once the face has grown by `growth`."""

    wait_s: float
    growth: float


AT_ONCE = Pace(0, 1)
SOON = Pace(0.5, GROWTH)
LATER = Pace(1.0, 1.35)
NOW_AND_THEN = Pace(2.0, math.inf)
DOUBT_WAIT_S = 0.35
"""The longest wait for the next view of a track that may have jumped to another face."""


def pace(face: TrackVotes) -> Pace:
    """How soon the next view is due: the nearer a decision, the sooner."""
    if not face.observations:
        return AT_ONCE
    if face.person_id:
        # A name that continued a passage may rest on one view, so check it straight away.
        return NOW_AND_THEN if len(face.observations) > 1 else AT_ONCE
    last = face.observations[-1]
    # A face that first shows when it is close will be gone in a moment.
    close = last.width_px >= CLOSE_WIDTHS * face.scene.min_face_px
    leaving = close and face.good_views < MIN_GOOD_VIEWS
    # One that falls just short may pass on the mean of more views, which has less noise.
    near = last.match.score >= last.threshold - NEAR_THRESHOLD
    needs_more = near and len(face.observations) < 2 * face.scene.votes
    if leaving or needs_more or (last.passes and face.vote_of(last)):
        return AT_ONCE
    if face.round_number > 1 and face.settled_unnamed:
        return NOW_AND_THEN
    return SOON if near or face.good_views < MIN_GOOD_VIEWS else LATER


def is_urgent(face: TrackVotes) -> bool:
    """Whether more frames a second would help to decide this face."""
    if face.person_id or not face.observations:
        return False
    return pace(face) is AT_ONCE or face.vote_of(face.observations[-1]) is not None


def wants_view(face: TrackVotes, track: Track) -> bool:
    """Whether to take a view of the face in the frame that has just shown its track."""
    if not face.observations:
        return True
    last, due = face.observations[-1], pace(face)
    # Votes from views that repeat each other would name a portrait on the wall.
    if is_motionless(face, track):
        return False
    wait_s = min(due.wait_s, DOUBT_WAIT_S) if track.in_doubt else due.wait_s
    # A large face that grows is about to leave, which is the last chance for one that may match.
    may_match = last.match.score >= last.threshold - 2 * NEAR_THRESHOLD
    may_improve = may_match or last.width_px < FULL_DETAIL_PX
    grown = may_improve and track.width_px >= last.width_px * due.growth
    return grown or track.last_s - last.time_s >= wait_s


def wants_look(face: TrackVotes, track: Track) -> bool:
    """Whether to check for movement now: always if a view depends on it, and else at times."""
    unchanged_s = track.last_s - track.changed_s
    if _is_a_passer(face):
        return unchanged_s >= PASSER_LOOK_S
    return track.width_px >= face.scene.min_face_px or unchanged_s >= STILL_S / 2


def is_motionless(face: TrackVotes, track: Track) -> bool:
    """Whether it has been seen again since its last view, and nothing shows that it is a person."""
    viewed_s = face.observations[-1].time_s if face.observations else face.first_s
    return track.moved_s <= viewed_s < track.last_s and not _is_a_passer(face)


def is_a_picture(face: TrackVotes, track: Track) -> bool:
    return track.last_s - track.changed_s >= (RESTING_S if _is_a_passer(face) else STILL_S)


def _is_a_passer(face: TrackVotes) -> bool:
    """Whether it has a name, or has clearly moved between its first view and its last."""
    if face.person_id or not face.observations:
        return face.person_id is not None
    first, last = face.observations[0], face.observations[-1]
    walked_px = math.dist(centre_of(first.source_box), centre_of(last.source_box))
    return walked_px >= WALKED_WIDTHS * first.width_px
