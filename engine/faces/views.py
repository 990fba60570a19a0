"""A close look at one detected face: exact landmarks, the aligned face, and its quality.

Detection runs on a small copy of the picture, where landmarks are off by several source pixels.
A second pass on a cut-out of fixed size corrects them for a tenth of the cost of embedding,
and gives photos and video frames the same alignment whatever their resolution.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol, Self

import cv2
import numpy as np

from engine.arrays import Floats, Pixels
from engine.faces.alignment import align
from engine.faces.detection import Detector
from engine.faces.detections import BoxXyxy, Detections, overlap
from engine.faces.quality import Quality, measure

Region = tuple[int, int, int, int]
"""Left, top, right and bottom, in whole pixels."""

CUTOUT_PX = 256
REDETECT_PX = 160
"""The side that a cut-out is scaled to for the second detection."""
CUTOUT_SPAN = 1.8
"""The side of a cut-out, in lengths of the face's box."""

MIRRORED_LANDMARKS = [1, 0, 2, 4, 3]
SAME_FACE_PX = CUTOUT_PX / 16
"""Two sets of landmarks in a cut-out show one face if they differ by less than this on average."""


class Image(Protocol):
    """A photo or a video frame that faces can be cut from."""

    @property
    def size_wh(self) -> tuple[int, int]: ...

    def crop_bgr(self, region: Region, size_wh: tuple[int, int]) -> Pixels:
        """A region that lies inside the image, scaled to the size given."""


@dataclass(frozen=True)
class View:
    """One face in one image: cut out, aligned and measured."""

    cutout_bgr: Pixels
    """(256, 256, 3): the face with a margin, from which any model can align it again."""
    landmarks_xy: Floats
    """(5, 2), in the cut-out."""
    aligned_bgr: Pixels
    box_xyxy: Floats
    """The face's box in the source image."""
    quality: Quality


@dataclass(frozen=True)
class Cutout:
    """The square around a face's rough box, and where it lies in the source image."""

    pixels_bgr: Pixels
    box_xyxy: BoxXyxy
    corner_xy: tuple[int, int]
    side_px: int

    @classmethod
    def around(cls, box_xyxy: Floats, image: Image) -> Self:
        x0, y0, x1, y1 = box = box_xyxy.tolist()
        side = max(2, round(max(x1 - x0, y1 - y0) * CUTOUT_SPAN))
        left, top = round((x0 + x1 - side) / 2), round((y0 + y1 - side) / 2)
        return cls(_cut_out(image, left, top, side), box, (left, top), side)

    def small_bgr(self) -> Pixels:
        """What the detector searches."""
        return cv2.resize(self.pixels_bgr, (REDETECT_PX, REDETECT_PX), interpolation=cv2.INTER_AREA)

    def view(self, found: Detections, certain: float) -> View | None:
        """The view, from the faces found in `small_bgr`. None if ours scores under `certain`."""
        in_image = found.moved(self.side_px / REDETECT_PX, self.corner_xy)
        boxes = in_image.boxes_xyxy.tolist()
        if not boxes:
            return None
        shared = [overlap(box, self.box_xyxy) for box in boxes]
        widths_px = [right - left for left, _, right, _ in boxes]
        row = max(range(len(boxes)), key=lambda row: shared[row] * widths_px[row])
        if shared[row] < 0.5 or found.scores[row] < certain:
            return None

        landmarks_xy = found.landmarks_xy[row] * np.float32(CUTOUT_PX / REDETECT_PX)
        aligned = align(self.pixels_bgr, landmarks_xy)
        quality = measure(aligned, landmarks_xy, widths_px[row])
        return View(self.pixels_bgr, landmarks_xy, aligned, in_image.boxes_xyxy[row], quality)


def views_of(detector: Detector, cutouts: Sequence[Cutout]) -> list[View | None]:
    """Detects each face again, in one batch. None where the detector is then unsure of it."""
    found = detector.detect_each([cutout.small_bgr() for cutout in cutouts])
    pairs = zip(cutouts, found, strict=True)
    return [cutout.view(each, detector.certain) for cutout, each in pairs]


def view_of(detector: Detector, image: Image, box_xyxy: Floats) -> View | None:
    """Cuts out the face in a box and detects it again. None if the detector is then unsure."""
    return views_of(detector, [Cutout.around(box_xyxy, image)])[0]


def with_mean_landmarks(detector: Detector, view: View) -> View:
    """The view aligned by the mean landmarks of four detections: two sizes, plain and mirrored.

    A photo is matched against for years, so its alignment is worth three more detections.
    """
    found_xy = [view.landmarks_xy]
    for side_px, mirrored in ((REDETECT_PX, True), (CUTOUT_PX, False), (CUTOUT_PX, True)):
        image = cv2.resize(view.cutout_bgr, (side_px, side_px), interpolation=cv2.INTER_AREA)
        faces = detector.detect(image[:, ::-1] if mirrored else image).moved(CUTOUT_PX / side_px)
        for points_xy in faces.landmarks_xy:
            if mirrored:
                points_xy = (points_xy * (-1, 1) + (CUTOUT_PX, 0))[MIRRORED_LANDMARKS]
            if np.abs(points_xy - view.landmarks_xy).mean() < SAME_FACE_PX:
                found_xy.append(points_xy)
    landmarks_xy = np.asarray(np.mean(found_xy, axis=0), np.float32)
    return replace(
        view, landmarks_xy=landmarks_xy, aligned_bgr=align(view.cutout_bgr, landmarks_xy)
    )


def _cut_out(image: Image, left: int, top: int, side: int) -> Pixels:
    """A square of the image at the cut-out's size, black where it reaches past the edge."""
    width, height = image.size_wh
    inside = max(left, 0), max(top, 0), min(left + side, width), min(top + side, height)
    x0, y0, x1, y1 = (
        round((edge - origin) * CUTOUT_PX / side)
        for edge, origin in zip(inside, (left, top) * 2, strict=True)
    )
    cutout = np.zeros((CUTOUT_PX, CUTOUT_PX, 3), np.uint8)
    if x1 > x0 and y1 > y0:
        cutout[y0:y1, x0:x1] = image.crop_bgr(inside, (x1 - x0, y1 - y0))
    return cutout
