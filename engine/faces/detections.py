"""Detected faces, as columns, and the geometry of their boxes.

Boxes are compared as plain numbers. A frame has so few that calling NumPy would cost more.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from engine.arrays import Floats

BoxXyxy = Sequence[float]
"""Left, top, right and bottom."""


@dataclass(frozen=True)
class Detections:
    """The faces found in one image, with one row of each array for each face."""

    boxes_xyxy: Floats
    """(n, 4), in pixels."""
    landmarks_xy: Floats
    """(n, 5, 2): the eyes, the nose and the corners of the mouth, the image's left first."""
    scores: Floats
    """(n,), the detector's confidence from 0 to 1."""

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The faces of one or more parts, in order."""
        return cls(
            np.concatenate([part.boxes_xyxy for part in parts]),
            np.concatenate([part.landmarks_xy for part in parts]),
            np.concatenate([part.scores for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, rows: Sequence[int] | NDArray[Any]) -> Self:
        return type(self)(self.boxes_xyxy[rows], self.landmarks_xy[rows], self.scores[rows])

    @property
    def centres_xy(self) -> Floats:
        return (self.boxes_xyxy[:, :2] + self.boxes_xyxy[:, 2:]) / 2

    @property
    def widths_px(self) -> Floats:
        return self.boxes_xyxy[:, 2] - self.boxes_xyxy[:, 0]

    def moved(self, scale_xy: ArrayLike, offset_xy: ArrayLike = 0) -> Self:
        """The same faces in another image, where a point p lies at p * scale + offset."""
        scale, offset = np.asarray(scale_xy, np.float32), np.asarray(offset_xy, np.float32)
        corners = self.boxes_xyxy.reshape(-1, 2, 2) * scale + offset
        return type(self)(corners.reshape(-1, 4), self.landmarks_xy * scale + offset, self.scores)

    def distinct(self) -> Self:
        """Keeps the most confident of boxes that show one face, most confident first."""
        return self[distinct_rows(self.boxes_xyxy, self.scores)] if len(self) > 1 else self


def distinct_rows(boxes_xyxy: Floats, priorities: Floats) -> list[int]:
    """Non-maximum suppression: the rows to keep, highest priority first.

    A box is dropped if a kept box overlaps more than half of the smaller of the two.
    """
    boxes = boxes_xyxy.tolist()
    kept: list[int] = []
    for row in sorted(range(len(boxes)), key=priorities.tolist().__getitem__, reverse=True):
        if not any(overlap(boxes[row], boxes[other]) > 0.5 for other in kept):
            kept.append(row)
    return kept


def overlap(a_xyxy: BoxXyxy, b_xyxy: BoxXyxy) -> float:
    """The share of the smaller box that the other covers."""
    (ax0, ay0, ax1, ay1), (bx0, by0, bx1, by1) = a_xyxy, b_xyxy
    if ax1 <= bx0 or bx1 <= ax0 or ay1 <= by0 or by1 <= ay0:
        return 0
    shared = (min(ax1, bx1) - max(ax0, bx0)) * (min(ay1, by1) - max(ay0, by0))
    return shared / max(min((ax1 - ax0) * (ay1 - ay0), (bx1 - bx0) * (by1 - by0)), 1e-6)


def centre_of(box_xyxy: BoxXyxy) -> tuple[float, float]:
    left, top, right, bottom = box_xyxy
    return (left + right) / 2, (top + bottom) / 2
