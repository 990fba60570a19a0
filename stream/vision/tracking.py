"""Following faces from frame to frame by position alone."""

import itertools
import math
from dataclasses import dataclass

from engine.arrays import Floats
from engine.faces.detections import BoxXyxy, centre_of, overlap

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
    velocity_xy: tuple[float, float] = (0, 0)
    sightings: int = 1
    in_doubt: bool = False
    """The track may have jumped to another face. Its next embedded view clears the flag."""
    moved_s: float = -math.inf
    """When the face's pixels were last seen to move. See `stillness`."""
    changed_s: float = -math.inf
    """When they were last seen to be different, which a cover or a new light may also cause."""

    @property
    def width_px(self) -> float:
        return float(self.box_xyxy.item(2) - self.box_xyxy.item(0))

    @property
    def centre_xy(self) -> tuple[float, float]:
        return centre_of(self.box_xyxy.tolist())

    def covers(self, other: "Track") -> bool:
        """Whether the two were last seen on the same face."""
        return overlap(self.box_xyxy.tolist(), other.box_xyxy.tolist()) > 0.5

    def expected_xyxy(self, time_s: float, margin_px: float = 0) -> BoxXyxy:
        # People do not walk straight on for long.
        ahead_s = min(time_s - self.last_s, 0.5)
        x, y = (speed * ahead_s for speed in self.velocity_xy)
        left, top, right, bottom = self.box_xyxy.tolist()
        return (
            left + x - margin_px,
            top + y - margin_px,
            right + x + margin_px,
            bottom + y + margin_px,
        )

    def reach_px(self, time_s: float) -> float:
        """How far from the expected place a box may be, and still continue this track."""
        speed = REACH_PER_S if self.sightings > 1 else UNKNOWN_SPEED_PER_S
        return self.width_px * (REACH + speed * min(time_s - self.last_s, 0.3))

    def move(self, box_xyxy: Floats, time_s: float) -> None:
        elapsed_s, weight = max(time_s - self.last_s, 0.05), 0.6 if self.sightings > 1 else 1
        axes = zip(self.velocity_xy, self.centre_xy, centre_of(box_xyxy.tolist()), strict=True)
        x, y = (speed + weight * ((now - was) / elapsed_s - speed) for speed, was, now in axes)
        self.velocity_xy = x, y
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
        boxes = boxes_xyxy.tolist()
        found: dict[int, Track] = {}
        for error, row, track in sorted(self._candidates(boxes, time_s), key=lambda c: c[:2]):
            if row not in found and track not in found.values():
                track.in_doubt |= error > MAX_STEADY_ERROR or track.last_s < self._last_s
                track.move(boxes_xyxy[row], time_s)
                found[row] = track
        for row, box in enumerate(boxes_xyxy):
            if row not in found:
                found[row] = Track(next(self._numbers), box, time_s)
                self.tracks.append(found[row])
        for row, other in itertools.combinations(range(len(boxes)), 2):
            if overlap(boxes[row], boxes[other]) > 0.2:
                found[row].in_doubt = found[other].in_doubt = True
        self._last_s = time_s
        return [found[row] for row in range(len(boxes_xyxy))]

    def reset(self) -> None:
        self.tracks = []

    def _candidates(self, boxes: list[BoxXyxy], time_s: float) -> list[tuple[float, int, Track]]:
        """Each plausible pairing, with its error in face widths."""
        centres_xy = [centre_of(box) for box in boxes]
        candidates = []
        for track in self.tracks:
            expected_xy, reach_px = centre_of(track.expected_xyxy(time_s)), track.reach_px(time_s)
            for row, (left, _, right, _) in enumerate(boxes):
                if (distance_px := math.dist(centres_xy[row], expected_xy)) > reach_px:
                    continue
                growth = abs(math.log(max(right - left, 1) / track.width_px))
                if growth <= math.log(MAX_GROWTH):
                    candidates.append((distance_px / track.width_px + growth, row, track))
        return candidates
