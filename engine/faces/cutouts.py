"""Taking the views of many faces, with their second detections in one batch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from engine.arrays import Floats, Pixels
from engine.faces.alignment import align
from engine.faces.detection import Detector
from engine.faces.detections import Detections, overlaps
from engine.faces.quality import measure
from engine.faces.views import CUTOUT_PX, CUTOUT_SPAN, REDETECT_PX, Image, View, _cut_out


@dataclass(frozen=True)
class Cutout:
    """The square around a face's rough box, and where it lies in the source image."""

    pixels_bgr: Pixels
    box_xyxy: Floats
    corner_xy: Floats
    side_px: int

    @classmethod
    def around(cls, box_xyxy: Floats, image: Image) -> Self:
        side = max(2, round(float((box_xyxy[2:] - box_xyxy[:2]).max()) * CUTOUT_SPAN))
        corner_xy = np.round((box_xyxy[:2] + box_xyxy[2:] - side) / 2)
        pixels_bgr = _cut_out(image, int(corner_xy[0]), int(corner_xy[1]), side)
        return cls(pixels_bgr, box_xyxy, corner_xy, side)

    def small_bgr(self) -> Pixels:
        """What the detector searches."""
        return cv2.resize(self.pixels_bgr, (REDETECT_PX, REDETECT_PX), interpolation=cv2.INTER_AREA)

    def view(self, found: Detections, certain: float) -> View | None:
        """The view, from the faces found in `small_bgr`. None if ours scores under `certain`."""
        in_cutout = found.moved(CUTOUT_PX / REDETECT_PX)
        in_image = in_cutout.moved(self.side_px / CUTOUT_PX, self.corner_xy)
        if not len(in_image):
            return None
        shared = overlaps(in_image.boxes_xyxy, self.box_xyxy[None])[:, 0]
        row = int((shared * in_image.widths_px).argmax())
        if shared[row] < 0.5 or in_image.scores[row] < certain:
            return None

        landmarks_xy = in_cutout.landmarks_xy[row]
        aligned = align(self.pixels_bgr, landmarks_xy)
        quality = measure(aligned, landmarks_xy, float(in_image.widths_px[row]))
        return View(self.pixels_bgr, landmarks_xy, aligned, in_image.boxes_xyxy[row], quality)


def views_of(detector: Detector, cutouts: Sequence[Cutout]) -> list[View | None]:
    """Detects each face again, in one batch. None where the detector is then unsure of it."""
    found = detector.detect_each([cutout.small_bgr() for cutout in cutouts])
    pairs = zip(cutouts, found, strict=True)
    return [cutout.view(each, detector.certain) for cutout, each in pairs]
