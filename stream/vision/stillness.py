"""Tells when a face last moved, and remembers those that never do: portraits and posters.

A detector's box cannot tell. It jitters with noise, and with anyone who passes in front, by more
than a standing person sways. So the pixels are compared, a quarter of the face at a time, since
some of it may be covered.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from engine.arrays import Floats
from engine.faces.detections import overlaps
from engine.faces.views import Region
from stream.capture.frame import Frame
from stream.vision.tracking import Track

QUARTER_PX = 24
BACKGROUND_PX = 96
REACH_PX = 4
"""A patch is scaled to one of these two sides, and then searched for this far in each direction."""

MIN_CORRELATION = 0.6
"""Two patches that correlate less than this, at best, show different things."""

MIN_SHIFT = 0.007
MIN_SHIFT_PX = 0.6
"""Part of a face has moved if it has shifted by this share of its width, and this many pixels."""

QUARTERS_XY = ((0.3, 0.35), (0.7, 0.35), (0.3, 0.7), (0.7, 0.7))
QUARTER_SIDE = 0.7
"""The centres of a face's patches, as shares of its box, and their side as a share of its width."""

SHAKE_ERROR = 0.3
"""The camera's own shift is measured on a small copy of the background, to about this share."""

FORGET_S = 60
"""A picture that has not been seen for this long is forgotten."""


@dataclass(frozen=True)
class Patch:
    """A small grey copy of one region of a frame."""

    region: Region
    grey: Floats

    @classmethod
    def of(cls, frame: Frame, region: Region, side_px: int) -> "Patch":
        samples = frame.crop_grey(region, (3 * side_px, 3 * side_px))
        small = cv2.resize(samples, (side_px, side_px), interpolation=cv2.INTER_AREA)
        return cls(region, np.asarray(cv2.GaussianBlur(small.astype(np.float32), (3, 3), 0)))

    def shift_xy(self, frame: Frame) -> Floats | None:
        """By how many pixels its content has shifted, or None if that is not there any more."""
        middle = self.grey[REACH_PX:-REACH_PX, REACH_PX:-REACH_PX]
        now = Patch.of(frame, self.region, len(self.grey))
        scores = cv2.matchTemplate(now.grey, middle, cv2.TM_CCOEFF_NORMED)
        _, best, _, (x, y) = cv2.minMaxLoc(scores)
        if best < MIN_CORRELATION or {x, y} & {0, 2 * REACH_PX}:
            return None
        peak_xy = np.array([_peak(scores[y].tolist(), x), _peak(scores[:, x].tolist(), y)])
        scale_xy = np.subtract(self.region[2:], self.region[:2]) / len(self.grey)
        return np.asarray((peak_xy - REACH_PX) * scale_xy, np.float32)


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The quarters of a face, and the background, as one frame showed them."""

    box_xyxy: Floats
    quarters: list[Patch]
    background: Patch | None
    """The wider part of the frame beside the person, if there is one."""

    @classmethod
    def of(cls, frame: Frame, box_xyxy: Floats) -> "Snapshot":
        corner_xy, size_wh = box_xyxy[:2], box_xyxy[2:] - box_xyxy[:2]
        centres_xy = corner_xy + size_wh * np.array(QUARTERS_XY, np.float32)
        reach_px = size_wh[0] * QUARTER_SIDE / 2
        regions = np.hstack([centres_xy - reach_px, centres_xy + reach_px])
        inside = np.clip(regions, 0, frame.size_wh * 2).astype(int).tolist()
        quarters = [Patch.of(frame, tuple(region), QUARTER_PX) for region in inside]
        return cls(box_xyxy, quarters, _background(frame, box_xyxy))

    def is_unchanged(self, frame: Frame) -> bool:
        """Whether half of the face or more is where it was, or has moved only with the camera."""
        shifts_xy = [xy for each in self.quarters if (xy := each.shift_xy(frame)) is not None]
        if len(shifts_xy) < 2:
            return False
        tolerance_px = max(MIN_SHIFT * (self.box_xyxy[2] - self.box_xyxy[0]), MIN_SHIFT_PX)

        def half_is_at(shift_xy: Floats) -> bool:
            errors_px = np.linalg.norm(np.subtract(shifts_xy, shift_xy), axis=1)
            return bool(np.sort(errors_px)[1] <= tolerance_px + SHAKE_ERROR * np.hypot(*shift_xy))

        if half_is_at(np.zeros(2, np.float32)):
            return True
        shake_xy = self.background.shift_xy(frame) if self.background else None
        return shake_xy is not None and half_is_at(shake_xy)


class Stillness:
    """One camera's snapshots: of each track when it last moved, and of each known picture."""

    def __init__(self) -> None:
        self._snapshots: dict[Track, Snapshot] = {}
        self._pictures_seen_s: dict[Snapshot, float] = {}

    def without_pictures(self, frame: Frame, boxes_xyxy: Floats) -> Floats:
        """The boxes, less those of known pictures. No track can then jump to or from one."""
        kept = np.ones(len(boxes_xyxy), bool)
        for picture, seen_s in list(self._pictures_seen_s.items()):
            there = overlaps(boxes_xyxy, picture.box_xyxy[None])[:, 0] > 0.5
            if there.any() and picture.is_unchanged(frame):
                kept &= ~there
                self._pictures_seen_s[picture] = frame.time_s
            elif frame.time_s - seen_s > FORGET_S:
                del self._pictures_seen_s[picture]
        return boxes_xyxy[kept]

    def keep(self, alive: list[Track]) -> None:
        self._snapshots = {t: snapshot for t, snapshot in self._snapshots.items() if t in alive}

    def look(self, frame: Frame, track: Track) -> None:
        """Sets the track's `moved_s` if it is new, or has moved since that was last set."""
        snapshot = self._snapshots.get(track)
        if snapshot is None or not snapshot.is_unchanged(frame):
            track.moved_s = frame.time_s
            self._snapshots[track] = Snapshot.of(frame, track.box_xyxy)

    def take_for_picture(self, track: Track) -> None:
        """Passes over this track's face from now on, for as long as it does not move."""
        self._pictures_seen_s[self._snapshots[track]] = track.last_s


def _background(frame: Frame, box_xyxy: Floats) -> Patch | None:
    (width, height), (left, _, right, _) = frame.size_wh, box_xyxy.astype(int).tolist()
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
