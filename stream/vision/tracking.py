"""Following faces from frame to frame by position alone."""

import itertools
import math
from dataclasses import dataclass, field

import numpy as np

from engine.arrays import Floats
from engine.faces.detections import overlaps

LOST_S = 1.0
"""A track ends after this long unseen. A longer time bridges more occlusions, but also hands more
tracks on to the next person."""

REACH = 0.6
REACH_PER_S = 2.5
UNKNOWN_SPEED_PER_S = 6
"""A face may be REACH face widths from its expected place, and REACH_PER_S more for each second
since it was seen. A track that was seen only once has no speed yet, and gets
UNKNOWN_SPEED_PER_S."""

MAX_GROWTH = 1.6
"""A box continues a track only if their widths differ by at most this factor."""

MAX_STEADY_ERROR = 0.5
"""A face further than this many widths from its expected place may be someone else's."""


@dataclass(eq=False)
class Track:
    """One box, followed from frame to frame. Coordinates are those of the upright frame."""

    number: int
    box_xyxy: Floats
    last_s: float
    velocity_xy: Floats = field(default_factory=lambda: np.zeros(2, np.float32))
    sightings: int = 1
    in_doubt: bool = False
    """The track may have jumped to another face. Its next embedded view clears the flag."""
    moved_s: float = -math.inf
    """When the face's pixels were last seen to move. See `stillness`."""
    changed_s: float = -math.inf
    """When they were last seen to be different, which a cover or a new light may also cause."""

    @property
    def width_px(self) -> float:
        return float(self.box_xyxy[2] - self.box_xyxy[0])

    @property
    def centre_xy(self) -> Floats:
        return _centre(self.box_xyxy)

    def covers(self, other: "Track") -> bool:
        """Whether the two were last seen on the same face."""
        return bool(overlaps(self.box_xyxy[None], other.box_xyxy[None])[0, 0] > 0.5)

    def expected_xyxy(self, time_s: float) -> Floats:
        # People do not walk straight on for long.
        shift_xy = self.velocity_xy * min(time_s - self.last_s, 0.5)
        return np.asarray(self.box_xyxy.reshape(2, 2) + shift_xy, np.float32).ravel()

    def reach_px(self, time_s: float) -> float:
        """How far from the expected place a box may be, and still continue this track."""
        speed = REACH_PER_S if self.sightings > 1 else UNKNOWN_SPEED_PER_S
        return self.width_px * (REACH + speed * min(time_s - self.last_s, 0.3))

    def move(self, box_xyxy: Floats, time_s: float) -> None:
        velocity_xy = (_centre(box_xyxy) - _centre(self.box_xyxy)) / max(time_s - self.last_s, 0.05)
        weight = 0.6 if self.sightings > 1 else 1
        self.velocity_xy = self.velocity_xy + weight * (velocity_xy - self.velocity_xy)
        self.box_xyxy, self.last_s = box_xyxy, time_s
        self.sightings += 1


class Tracker:
    """Pairs each frame's boxes with the live tracks, the best fit first."""

    def __init__(self) -> None:
        self.tracks: list[Track] = []
        self._numbers = itertools.count(1)
        self._last_s = -math.inf

    def update(self, boxes_xyxy: Floats, time_s: float) -> list[Track]:
        """The track of each box. Tracks that stay unseen for too long are dropped."""
        # Under overload frames are far apart; a track that was in the last one is not lost yet.
        self.tracks = [
            track
            for track in self.tracks
            if time_s - track.last_s <= LOST_S * (2 if track.last_s == self._last_s else 1)
        ]
        found: dict[int, Track] = {}
        for error, row, track in sorted(self._candidates(boxes_xyxy, time_s), key=lambda c: c[:2]):
            if row not in found and track not in found.values():
                track.in_doubt |= error > MAX_STEADY_ERROR or track.last_s < self._last_s
                track.move(boxes_xyxy[row], time_s)
                found[row] = track
        for row, box in enumerate(boxes_xyxy):
            if row not in found:
                found[row] = Track(next(self._numbers), box, time_s)
                self.tracks.append(found[row])
        if len(boxes_xyxy) > 1:
            touching = (overlaps(boxes_xyxy, boxes_xyxy) > 0.2).sum(axis=1) > 1
            for row in np.flatnonzero(touching).tolist():
                found[row].in_doubt = True
        self._last_s = time_s
        return [found[row] for row in range(len(boxes_xyxy))]

    def reset(self) -> None:
        self.tracks = []

    def _candidates(self, boxes_xyxy: Floats, time_s: float) -> list[tuple[float, int, Track]]:
        """Each plausible pairing, with its error in face widths."""
        centres_xy = (boxes_xyxy[:, :2] + boxes_xyxy[:, 2:]) / 2
        widths_px = np.maximum(boxes_xyxy[:, 2] - boxes_xyxy[:, 0], 1)
        candidates = []
        for track in self.tracks:
            distances_px = np.hypot(*(centres_xy - _centre(track.expected_xyxy(time_s))).T)
            growth = np.abs(np.log(widths_px / track.width_px))
            errors = distances_px / track.width_px + growth
            plausible = (distances_px <= track.reach_px(time_s)) & (growth <= math.log(MAX_GROWTH))
            candidates += [(float(errors[r]), int(r), track) for r in np.flatnonzero(plausible)]
        return candidates


def _centre(box_xyxy: Floats) -> Floats:
    return (box_xyxy[:2] + box_xyxy[2:]) / 2
