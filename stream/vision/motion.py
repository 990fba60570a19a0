"""Finds the regions of a frame that are worth searching for faces."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from engine.arrays import Floats, Pixels
from engine.faces.detections import BoxXyxy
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
NEIGHBOURS = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]], np.uint8)


class MotionDetector:
    """Keeps a coarse grid of grey cells, each as it was when it last moved.

    Comparing with that, and not with the last frame, lets even the slowest creep add up.
    """

    def __init__(self, size_wh: tuple[int, int], cell_px: float, zone: Polygon | None) -> None:
        self.size_wh = size_wh
        columns, rows = (max(1, round(side / cell_px)) for side in size_wh)
        self._grid_wh = (columns, rows)
        self._cell_px = (size_wh[0] / columns, size_wh[1] / rows) * 2
        self._reference = np.zeros((rows, columns), np.uint8)
        self._tolerances = (MIN_CHANGE + np.arange(256) * CHANGE_SHARE).astype(np.uint8)
        self._swept_s = float("-inf")
        self._zone_xy = None if zone is None else (np.array(zone) * size_wh).astype(np.float32)
        self._zone_cells = zone_cells(zone, self._grid_wh)

    def regions(self, frame: Frame, expected_xyxy: Iterable[BoxXyxy]) -> list[Region]:
        """Rectangles, clear of each other, around all motion and all the boxes given."""
        wanted: Pixels = self._moved(frame) & self._zone_cells
        if frame.time_s - self._swept_s >= SWEEP_S:
            self._swept_s = frame.time_s
            wanted = self._zone_cells.copy()
        for box in expected_xyxy:
            edges = zip(box, self._cell_px, strict=True)
            left, top, right, bottom = (max(int(edge / cell_px), 0) for edge, cell_px in edges)
            wanted[top : bottom + 1, left : right + 1] = 1
        if not cv2.hasNonZero(wanted):
            return []
        across, down = self._cell_px[:2]
        return [
            (round(x * across), round(y * down), round((x + w) * across), round((y + h) * down))
            for x, y, w, h in _rectangles(cv2.dilate(wanted, MARGIN))
        ]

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
        grey = cv2.resize(samples, self._grid_wh, interpolation=cv2.INTER_AREA)
        changes = cv2.absdiff(grey, self._reference)
        moved = (changes > cv2.LUT(grey, self._tolerances)).view(np.uint8)
        cv2.copyTo(grey, moved, self._reference)
        # A face covers several cells. One that changes alone is noise, or a digit of the clock.
        return cv2.bitwise_and(moved, cv2.dilate(moved, NEIGHBOURS))


def _rectangles(mask: Pixels) -> list[Sequence[int]]:
    """Fills the bounding box of each blob until those no longer touch. Returns x, y, w and h."""
    count = None
    while True:
        contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        boxes = [cv2.boundingRect(contour) for contour in contours]
        if len(boxes) in (1, count):
            return boxes
        count = len(boxes)
        for x, y, w, h in boxes:
            mask[y : y + h, x : x + w] = 1
