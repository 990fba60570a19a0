"""A close look at one detected face: exact landmarks, the aligned face, and its quality.

Detection runs on a small copy of the picture, where landmarks are off by several source pixels.
A second pass on a cut-out of fixed size corrects them for a thirtieth of the cost of embedding,
and gives photos and video frames the same alignment whatever their resolution.
"""

from dataclasses import dataclass, replace
from typing import Protocol

import cv2
import numpy as np

from engine.arrays import Floats, Pixels
from engine.faces.alignment import align
from engine.faces.detection import Detector
from engine.faces.detections import overlaps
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


def view_of(detector: Detector, image: Image, box_xyxy: Floats) -> View | None:
    """Cuts out the face in a box and detects it again.

    None if the detector is then unsure of it.
    """
    side = max(2, round(float((box_xyxy[2:] - box_xyxy[:2]).max()) * CUTOUT_SPAN))
    corner_xy = np.round((box_xyxy[:2] + box_xyxy[2:] - side) / 2)
    cutout = _cut_out(image, int(corner_xy[0]), int(corner_xy[1]), side)

    small = cv2.resize(cutout, (REDETECT_PX, REDETECT_PX), interpolation=cv2.INTER_AREA)
    in_cutout = detector.detect(small).moved(CUTOUT_PX / REDETECT_PX)
    in_image = in_cutout.moved(side / CUTOUT_PX, corner_xy)
    if not len(in_image):
        return None
    shared = overlaps(in_image.boxes_xyxy, box_xyxy[None])[:, 0]
    row = int((shared * in_image.widths_px).argmax())
    if shared[row] < 0.5 or in_image.scores[row] < detector.certain:
        return None

    landmarks_xy = in_cutout.landmarks_xy[row]
    aligned = align(cutout, landmarks_xy)
    quality = measure(aligned, landmarks_xy, float(in_image.widths_px[row]))
    return View(cutout, landmarks_xy, aligned, in_image.boxes_xyxy[row], quality)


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
    inside = np.clip([left, top, left + side, top + side], 0, [width, height] * 2)
    x0, y0, x1, y1 = np.round((inside - [left, top] * 2) * CUTOUT_PX / side).astype(int).tolist()
    cutout = np.zeros((CUTOUT_PX, CUTOUT_PX, 3), np.uint8)
    if x1 > x0 and y1 > y0:
        cutout[y0:y1, x0:x1] = image.crop_bgr(tuple(inside.tolist()), (x1 - x0, y1 - y0))
    return cutout
