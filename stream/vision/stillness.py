"""Tells when a face last moved, and remembers those that never do: portraits and posters.

A detector's box cannot tell. It jitters with noise, and with anyone who passes in front, by more
than a standing person sways. So the pixels are compared, a quarter of the face at a time. A quarter
that is not found again shows nothing, since it may only be covered.
"""

import math
from dataclasses import dataclass
from enum import Enum, auto

import cv2
import numpy as np

from engine.arrays import Floats
from engine.faces.detections import BoxXyxy, centre_of, overlap
from engine.faces.views import Region
from stream.capture.frame import Frame
from stream.vision.tracking import Track

QUARTER_PX = 24
BACKGROUND_PX = 128
REACH_PX = 4
"""A patch is scaled to one of these two sides, and then searched for this far in each direction."""

MAX_SAMPLED_PX = 2 * BACKGROUND_PX
"""A patch averages a larger sample, against noise. The background is wide enough to need less."""

FOUND_FROM = 0.6
CLEAR_FROM = 0.8
"""A patch that correlates less than the first is not there. Under the second it may be partly
covered, which skews its shift."""

MIN_SHIFT = 0.005
MIN_SHIFT_PX = 0.6
"""Part of a face has moved if it has shifted by this share of its width, and this many pixels."""

MIN_JUMP = 0.1
STRIDE_S = 0.3
"""A face whose pixels are not found again has moved if its box has, by this share of its width,
which is about as far as a patch is searched for. So has one that was moving this recently."""

QUARTERS_XY = ((0.3, 0.35), (0.7, 0.35), (0.3, 0.7), (0.7, 0.7))
QUARTER_SIDE = 0.7
"""The centres of a face's patches, as shares of its box, and their side as a share of its width."""

SHAKE_ERROR = 0.5
"""The camera's own shift is measured on a small copy of the background, to about this share."""

LARGER = 1.3
"""A face that is this many times as wide as a picture's is someone in front of it."""

FORGET_S = 60
"""A picture that has not been seen for this long is forgotten."""


class Change(Enum):
    NONE = auto()
    MOVED = auto()
    UNCLEAR = auto()


@dataclass(frozen=True)
class Patch:
    """A small grey copy of one region of a frame."""

    region: Region
    grey: Floats

    @classmethod
    def of(cls, frame: Frame, region: Region, side_px: int) -> "Patch":
        sampled_px = min(3 * side_px, MAX_SAMPLED_PX)
        samples = frame.crop_grey(region, (sampled_px, sampled_px))
        small = cv2.resize(samples, (side_px, side_px), interpolation=cv2.INTER_AREA)
        return cls(region, np.asarray(cv2.GaussianBlur(small.astype(np.float32), (3, 3), 0)))

    def find(self, frame: Frame) -> tuple[complex, float]:
        """Its content's shift in pixels, as x + iy, and its correlation there, or 0 if none."""
        middle = self.grey[REACH_PX:-REACH_PX, REACH_PX:-REACH_PX]
        now = Patch.of(frame, self.region, len(self.grey))
        scores = cv2.matchTemplate(now.grey, middle, cv2.TM_CCOEFF_NORMED)
        _, best, _, (x, y) = cv2.minMaxLoc(scores)
        if {x, y} & {0, 2 * REACH_PX}:
            return 0, 0
        left, top, right, bottom = self.region
        across = (_peak(scores[y].tolist(), x) - REACH_PX) * (right - left)
        down = (_peak(scores[:, x].tolist(), y) - REACH_PX) * (bottom - top)
        return complex(across, down) / len(self.grey), best


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The quarters of a face, and the background, as one frame showed them."""

    box_xyxy: BoxXyxy
    quarters: list[Patch]
    background: Patch | None
    """The wider part of the frame beside the person, if there is one."""

    @classmethod
    def of(cls, frame: Frame, box_xyxy: Floats) -> "Snapshot":
        left, top, right, bottom = box = box_xyxy.tolist()
        reach_px, limits = (right - left) * QUARTER_SIDE / 2, frame.size_wh * 2
        quarters = []
        for across, down in QUARTERS_XY:
            x, y = left + (right - left) * across, top + (bottom - top) * down
            edges = zip(
                (x - reach_px, y - reach_px, x + reach_px, y + reach_px), limits, strict=True
            )
            x0, y0, x1, y1 = (int(min(max(edge, 0), limit)) for edge, limit in edges)
            quarters.append(Patch.of(frame, (x0, y0, x1, y1), QUARTER_PX))
        return cls(box, quarters, _background(frame, box))

    @property
    def width_px(self) -> float:
        return self.box_xyxy[2] - self.box_xyxy[0]

    def may_be(self, box_xyxy: BoxXyxy) -> bool:
        """Whether a box lies on this face, and is not that of someone in front of it."""
        is_larger = box_xyxy[2] - box_xyxy[0] >= LARGER * self.width_px
        return overlap(box_xyxy, self.box_xyxy) > 0.5 and not is_larger

    def change(self, frame: Frame) -> Change:
        """MOVED takes three quarters that have clearly shifted. Short of that, NONE takes one that
        is where it was, or has moved only with the camera."""
        tolerance_px = max(MIN_SHIFT * self.width_px, MIN_SHIFT_PX)
        searched = (quarter.find(frame) for quarter in self.quarters)
        found = [(shift, score) for shift, score in searched if score >= FOUND_FROM]
        shifted = [(shift, score) for shift, score in found if abs(shift) > tolerance_px]
        if self.background and len(shifted) > 1:
            shake, score = self.background.find(frame)
            if score >= FOUND_FROM:
                tolerance_px += SHAKE_ERROR * abs(shake)
                shifted = [each for each in shifted if abs(each[0] - shake) > tolerance_px]
        if sum(score >= CLEAR_FROM for _, score in shifted) >= 3:
            return Change.MOVED
        return Change.NONE if len(found) > len(shifted) else Change.UNCLEAR


class Stillness:
    """One camera's snapshots: of each track when it last changed, and of each known picture."""

    def __init__(self) -> None:
        self._snapshots: dict[Track, Snapshot] = {}
        self._pictures_seen_s: dict[Snapshot, float] = {}

    def without_pictures(self, frame: Frame, boxes_xyxy: Floats) -> Floats:
        """The boxes, less those of known pictures. No track can then jump to or from one."""
        boxes, theirs = boxes_xyxy.tolist(), set()
        for picture, seen_s in list(self._pictures_seen_s.items()):
            there = {row for row, box in enumerate(boxes) if picture.may_be(box)}
            change = picture.change(frame) if there else Change.UNCLEAR
            if change is Change.NONE:
                self._pictures_seen_s[picture] = frame.time_s
            elif change is Change.MOVED or frame.time_s - seen_s > FORGET_S:
                del self._pictures_seen_s[picture]
                continue
            theirs |= there
        return np.delete(boxes_xyxy, list(theirs), axis=0) if theirs else boxes_xyxy

    def keep(self, alive: list[Track]) -> None:
        self._snapshots = {t: snapshot for t, snapshot in self._snapshots.items() if t in alive}

    def look(self, frame: Frame, track: Track) -> None:
        """Brings the track's `moved_s` and `changed_s` up to date."""
        if before := self._snapshots.get(track):
            if (change := before.change(frame)) is Change.NONE:
                return
            jump_px = math.dist(track.centre_xy, centre_of(before.box_xyxy))
            has_jumped = jump_px >= MIN_JUMP * before.width_px
            if change is Change.MOVED or has_jumped or frame.time_s - track.moved_s < STRIDE_S:
                track.moved_s = frame.time_s
        track.changed_s = frame.time_s
        self._snapshots[track] = Snapshot.of(frame, track.box_xyxy)

    def take_for_picture(self, track: Track) -> None:
        """Passes over this track's face from now on, until it is seen to move."""
        self._pictures_seen_s[self._snapshots[track]] = track.last_s


def _background(frame: Frame, box_xyxy: BoxXyxy) -> Patch | None:
    (width, height), (left, _, right, _) = frame.size_wh, map(int, box_xyxy)
    shoulder_px = right - left
    spans = (0, left - shoulder_px), (right + shoulder_px, width)
    first, last = max(spans, key=lambda span: span[1] - span[0])
    if last - first < BACKGROUND_PX:
        return None
    return Patch.of(frame, (first, 0, last, height), BACKGROUND_PX)


def _peak(scores: list[float], at: int) -> float:
    """Where a parabola through a highest score and its two neighbours has its top."""
    before, top, after = scores[at - 1 : at + 2]
    return at + (after - before) / max(2 * (2 * top - before - after), 1e-6)
