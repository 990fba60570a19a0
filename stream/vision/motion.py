"""Finds the regions of a frame that are worth searching for faces."""

from collections.abc import Iterable

import cv2
import numpy as np

from engine.arrays import Floats, Pixels
from engine.faces.views import Region
from stream.cameras import Polygon
from stream.capture.frame import Frame
from stream.capture.zone import zone_cells

MIN_CHANGE = 3
CHANGE_SHARE = 1 / 32
"""A cell has moved if its grey differs by MIN_CHANGE plus this share. Dark scenes move less."""

SWEEP_S = 5
"""The whole zone is searched this often, for a face that neither moves nor has a track."""

MARGIN = np.ones((3, 3), np.uint8)


class MotionDetector:
    """Keeps a coarse grid of grey cells, each as it was when it last moved.

    Comparing with that, and not with the last frame, lets even the slowest creep add up.
    """

    def __init__(self, size_wh: tuple[int, int], cell_px: float, zone: Polygon | None) -> None:
        self.size_wh = size_wh
        columns, rows = (max(1, round(side / cell_px)) for side in size_wh)
        self._grid_wh = (columns, rows)
        self._cell_px = np.array(size_wh * 2) / (self._grid_wh * 2)
        self._reference = np.zeros((rows, columns), np.int16)
        self._swept_s = float("-inf")
        self._zone_xy = None if zone is None else (np.array(zone) * size_wh).astype(np.float32)
        self._zone_cells = zone_cells(zone, self._grid_wh)

    def regions(self, frame: Frame, expected_xyxy: Iterable[Floats]) -> list[Region]:
        """Rectangles, clear of each other, around all motion and all the boxes given."""
        wanted: Pixels = self._moved(frame) & self._zone_cells
        if frame.time_s - self._swept_s >= SWEEP_S:
            self._swept_s = frame.time_s
            wanted = self._zone_cells.copy()
        for box in expected_xyxy:
            left, top, right, bottom = np.maximum(box / self._cell_px, 0).astype(int)
            wanted[top : bottom + 1, left : right + 1] = 1
        if not wanted.any():
            return []
        cells = _rectangles(cv2.dilate(wanted, MARGIN))
        return [tuple(np.round(box * self._cell_px).astype(int).tolist()) for box in cells]

    def moved_share(self, frame: Frame) -> float:
        """How much of the picture has moved inside the zone, from 0 to 1."""
        return float(np.mean(self._moved(frame) & self._zone_cells))

    def in_zone(self, points_xy: Floats) -> list[int]:
        """The rows of the points that lie inside the camera's zone."""
        return [
            row
            for row, point in enumerate(points_xy.tolist())
            if self._zone_xy is None or cv2.pointPolygonTest(self._zone_xy, point, False) >= 0
        ]

    def _moved(self, frame: Frame) -> Pixels:
        columns, rows = self._grid_wh
        # Averaging 16 pixels of each cell removes sensor noise, for far less than reading them all.
        samples = frame.crop_grey((0, 0, *self.size_wh), (2 * columns, 2 * rows))
        grey = cv2.resize(samples, self._grid_wh, interpolation=cv2.INTER_AREA).astype(np.int16)
        moved = np.abs(grey - self._reference) > MIN_CHANGE + grey * np.float32(CHANGE_SHARE)
        np.copyto(self._reference, grey, where=moved)
        moved_u8 = moved.astype(np.uint8)
        # A face covers several cells. One that changes alone is noise, or a digit of the clock.
        neighbours = cv2.boxFilter(moved_u8, -1, (3, 3), normalize=False)
        return np.asarray(moved & (neighbours > 1), np.uint8)


def _rectangles(mask: Pixels) -> list[Floats]:
    """Fills the bounding box of each blob, until those boxes no longer touch."""
    count = None
    while True:
        contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        boxes = [cv2.boundingRect(contour) for contour in contours]
        if len(boxes) in (1, count):
            return [np.array([x, y, x + w, y + h], np.float32) for x, y, w, h in boxes]
        count = len(boxes)
        for x, y, w, h in boxes:
            mask[y : y + h, x : x + w] = 1
