"""Detected faces, as columns, and the geometry of their boxes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from engine.arrays import Floats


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
    same_face = overlaps(boxes_xyxy, boxes_xyxy) > 0.5
    covered = np.zeros(len(priorities), bool)
    kept = []
    for row in np.argsort(-priorities, kind="stable").tolist():
        if not covered[row]:
            kept.append(row)
            covered |= same_face[row]
    return kept


def overlaps(a_xyxy: Floats, b_xyxy: Floats) -> Floats:
    """(len(a), len(b)): the share of the smaller box of each pair that the other covers."""
    near = np.maximum(a_xyxy[:, None, :2], b_xyxy[None, :, :2])
    far = np.minimum(a_xyxy[:, None, 2:], b_xyxy[None, :, 2:])
    shared = np.maximum(far - near, 0).prod(axis=2)
    area_a = (a_xyxy[:, 2:] - a_xyxy[:, :2]).prod(axis=1)
    area_b = (b_xyxy[:, 2:] - b_xyxy[:, :2]).prod(axis=1)
    return np.asarray(shared / np.maximum(np.minimum.outer(area_a, area_b), 1e-6))
