"""A camera's zone on a coarse grid."""

from functools import lru_cache

import cv2
import numpy as np

from engine.arrays import Pixels
from stream.cameras import Polygon

MARGIN = np.ones((5, 5), np.uint8)


@lru_cache(maxsize=256)
def zone_cells(zone: Polygon | None, grid_wh: tuple[int, int]) -> Pixels:
    """(rows, columns): 1 in the zone and two cells around it, since a face counts by its centre."""
    cells = np.full(grid_wh[::-1], zone is None, np.uint8)
    if zone is not None:
        cv2.fillPoly(cells, [(np.array(zone) * grid_wh).astype(np.int32)], (1,))
    widened = np.asarray(cv2.dilate(cells, MARGIN))
    widened.flags.writeable = False
    return widened
