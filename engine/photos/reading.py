"""Still photos, as phones, scanners and editors save them, and the faces in them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import cv2
import numpy as np

from engine.arrays import Floats, Pixels
from engine.errors import PhotoError
from engine.faces.detection import Detector
from engine.faces.detections import Detections, distinct_rows, overlap
from engine.faces.upright import is_surely_upright, straightened
from engine.faces.views import Region, View, view_of, with_mean_landmarks
from engine.photos.folders import placeholder_of
from engine.photos.formats import pages_bgr

MAX_BYTES = 100_000_000
MAX_FACES = 8
"""Only the largest few faces can be a photo's subject."""
SIMILAR_WIDTH_SHARE = 0.7
"""A second face of this share of the first one's width could be the subject as well."""

SEARCH_SIDES_PX = ((160, 640), (1920,))
"""The long sides that a photo is scaled to for detection, in two rounds. The second, for distant
faces, runs only if the first finds none."""
SEARCH_ANGLES_DEG = ((0, 90, 180, 270), (45, 135, 225, 315))
"""The rotations to try, in two rounds. The second is for a print that lay askew on a scanner."""
ROTATED_FACE_PX = 32
"""The search at other angles uses a small copy, in which the smallest face that matters is this
wide."""
QUARTER_TURNS = {
    90: cv2.ROTATE_90_COUNTERCLOCKWISE,
    180: cv2.ROTATE_180,
    270: cv2.ROTATE_90_CLOCKWISE,
}
MAX_SLANTED_PX = 3840
"""A copy rotated by 45° has twice the pixels, so a huge photo is first scaled down to this side."""


@dataclass(frozen=True)
class Photo:
    """A decoded still image."""

    pixels_bgr: Pixels

    @property
    def size_wh(self) -> tuple[int, int]:
        height, width = self.pixels_bgr.shape[:2]
        return width, height

    def crop_bgr(self, region: Region, size_wh: tuple[int, int]) -> Pixels:
        left, top, right, bottom = region
        method = cv2.INTER_AREA if size_wh[0] < right - left else cv2.INTER_LINEAR
        return cv2.resize(self.pixels_bgr[top:bottom, left:right], size_wh, interpolation=method)

    def rotated(self, angle_deg: int) -> "Photo":
        """The photo rotated anticlockwise, on a canvas that fits it. Quarter turns lose nothing."""
        if angle_deg == 0:
            return self
        if angle_deg in QUARTER_TURNS:
            return Photo(cv2.rotate(self.pixels_bgr, QUARTER_TURNS[angle_deg]))
        small = _shrunk(self, MAX_SLANTED_PX)
        size = np.array(small.shape[1::-1])
        matrix = cv2.getRotationMatrix2D((size / 2).tolist(), angle_deg, 1)
        canvas = np.ceil(np.abs(matrix[:, :2]) @ size).astype(int)
        matrix[:, 2] += (canvas - size) / 2
        return Photo(cv2.warpAffine(small, matrix, canvas.tolist()))


def photo_bytes(path: Path) -> bytes:
    """The file's content.

    Raises PhotoError with the reason if it is missing, unreadable or huge.
    """
    try:
        if not path.is_file():
            raise PhotoError(_why_absent(path))
        if path.stat().st_size > MAX_BYTES:
            raise PhotoError(f"it is larger than {MAX_BYTES // 10**6} MB; scale it down")
        return path.read_bytes()
    except OSError as error:
        raise PhotoError(f"it cannot be read: {error.strerror}") from None


def _why_absent(path: Path) -> str:
    if path.is_dir():
        return "it is a folder, not a photo"
    if placeholder_of(path).exists():
        return "it is in iCloud and not on this disk; download it first"
    return "it is a link to a file that is gone" if path.is_symlink() else "there is no such file"


def read_photo(path: Path) -> Photo:
    """Decodes a photo, or the first page of a file that has several."""
    return next(decode_pages(photo_bytes(path)))


def decode_pages(content: bytes) -> Iterator[Photo]:
    return map(Photo, pages_bgr(content))


def views_in(detector: Detector, photo: Photo) -> list[View]:
    """The faces in a photo, upright and largest first. Boxes refer to the photo rotated upright."""
    return _upright_faces(detector, photo)[1]


def central_view(detector: Detector, photo: Photo) -> View:
    """The face nearest the middle, which is the labelled one in data sets such as LFW."""
    size_wh, views = _upright_faces(detector, photo)
    if not views:
        raise PhotoError("no face was found")
    doubled_middle = np.array(size_wh)
    views.sort(key=lambda view: np.hypot(*(view.box_xyxy[:2] + view.box_xyxy[2:] - doubled_middle)))
    return with_mean_landmarks(detector, views[0])


def _upright_faces(detector: Detector, photo: Photo) -> tuple[tuple[int, int], list[View]]:
    """Rotates the photo until its faces are upright. Returns its size then, and the faces.

    Scanners and chat apps leave no EXIF, and editors leave a wrong one, so the faces decide.
    """
    best_score, best_photo, best = 0.0, photo, list[View]()
    for angles_deg in SEARCH_ANGLES_DEG:
        for rotated in map(photo.rotated, angles_deg):
            score, views = _straighten_subjects(detector, _search(detector, rotated))
            if score > best_score:
                best_score, best_photo, best = score, rotated, views
            if is_surely_upright(detector, best_score):
                break
        if best:
            others = _faces_at_other_angles(detector, best_photo, best)
            return best_photo.size_wh, _largest_first(best + others)
    return photo.size_wh, []


def _faces_at_other_angles(detector: Detector, photo: Photo, views: list[View]) -> list[View]:
    """Further faces that lie at another angle, and are large enough to be the subject.

    They occur when several prints are scanned together. Smaller faces do not matter, so small
    copies of the photo are enough.
    """
    min_width_px = SIMILAR_WIDTH_SHARE * views[0].quality.width_px
    side_px = min(
        round(max(photo.size_wh) * ROTATED_FACE_PX / min_width_px), SEARCH_SIDES_PX[-1][-1]
    )
    small = Photo(_shrunk(photo, side_px))
    sides_px = {side_px, min(side_px, SEARCH_SIDES_PX[0][0])}
    copies = [Photo(_shrunk(small, side)) for side in sorted(sides_px)]
    found = list[View]()

    def is_known(box_xyxy: Floats) -> bool:
        """Whether a face was found there. A small view that is not upright may be only a part."""
        return any(
            overlap(view.box_xyxy.tolist(), box_xyxy.tolist()) > 0.5
            and (view.quality.width_px >= min_width_px or straightened(detector, view))
            for view in views + found
        )

    other_angles_deg = [angle for angle in chain(*SEARCH_ANGLES_DEG) if angle != 0]
    for angle_deg in other_angles_deg:
        for copy in (each.rotated(angle_deg) for each in copies):
            for rough_xyxy in detector.detect(copy.pixels_bgr).boxes_xyxy[:MAX_FACES]:
                box_xyxy = _box_in_photo(rough_xyxy, copy, angle_deg, photo)
                # A rough box may be too narrow, but it is longer than the face is wide.
                if (box_xyxy[2:] - box_xyxy[:2]).max() < min_width_px or is_known(box_xyxy):
                    continue
                view = _view_at_angle(detector, photo, angle_deg, rough_xyxy / copy.size_wh[0])
                if view and not is_known(view.box_xyxy):
                    found.append(view)
    return found


def _view_at_angle(
    detector: Detector, photo: Photo, angle_deg: int, box_in_widths: Floats
) -> View | None:
    """The view of a box in the rotated photo, or None unless it is an upright face there.

    `box_in_widths` is the box divided by the rotated photo's width. The view's own box is in the
    pixels of `photo`.
    """
    rotated = photo.rotated(angle_deg)
    view = view_of(detector, rotated, box_in_widths * rotated.size_wh[0])
    if view is None or (upright := straightened(detector, view)) is None:
        return None
    view, _ = upright
    box_xyxy = _box_in_photo(view.box_xyxy, rotated, angle_deg, photo)
    quality = replace(view.quality, width_px=float(box_xyxy[2] - box_xyxy[0]))
    return replace(view, box_xyxy=box_xyxy, quality=quality)


def _box_in_photo(box_xyxy: Floats, copy: Photo, angle_deg: int, photo: Photo) -> Floats:
    """Maps a box from a rotated and scaled copy to the photo, without rotating its shape."""
    back = cv2.getRotationMatrix2D((0, 0), -angle_deg, 1)[:, :2]
    scale = (np.abs(back) @ photo.size_wh)[0] / copy.size_wh[0]
    from_middle_xy = (box_xyxy[:2] + box_xyxy[2:] - copy.size_wh) / 2
    centre_xy = back @ from_middle_xy * scale + np.divide(photo.size_wh, 2)
    half_wh = (box_xyxy[2:] - box_xyxy[:2]) * scale / 2
    return np.concatenate([centre_xy - half_wh, centre_xy + half_wh], dtype=np.float32)


def _straighten_subjects(detector: Detector, views: list[View]) -> tuple[float, list[View]]:
    """Straightens each face that could be the subject. Returns their best score, and all views.

    The score, from 0 to 1, says how surely the photo is upright. Any face that could be the subject
    counts, since the largest may be half out of the picture.
    """
    best_score, results = 0.0, []
    for view in views:
        may_be_subject = view.quality.width_px >= SIMILAR_WIDTH_SHARE * views[0].quality.width_px
        if may_be_subject and (upright := straightened(detector, view)):
            view, score = upright
            best_score = max(best_score, score)
        results.append(view)
    return best_score, results


def _search(detector: Detector, photo: Photo) -> list[View]:
    """The faces at this rotation, largest first, from one that fills the photo to one far away."""
    for sides_px in SEARCH_SIDES_PX:
        faces = Detections.joined([_detect(detector, photo, side) for side in sides_px]).distinct()
        largest = faces.boxes_xyxy[np.argsort(-faces.widths_px)[:MAX_FACES]]
        if views := [view for box in largest if (view := view_of(detector, photo, box))]:
            return _largest_first(views)
    return []


def _detect(detector: Detector, photo: Photo, side_px: int) -> Detections:
    small = _shrunk(photo, side_px)
    return detector.detect(small).moved(np.divide(photo.size_wh, small.shape[1::-1]))


def _shrunk(photo: Photo, side_px: int) -> Pixels:
    """The photo's pixels, scaled down if need be so that the long side is at most `side_px`."""
    size = np.array(photo.size_wh)
    scaled = np.maximum(np.round(size * min(side_px / size.max(), 1)), 1).astype(int)
    return photo.crop_bgr((0, 0, *photo.size_wh), tuple(scaled.tolist()))


def _largest_first(views: list[View]) -> list[View]:
    """Sorts the views and drops duplicates, since two rough boxes can lead to the same face."""
    boxes_xyxy = np.stack([view.box_xyxy for view in views])
    return [views[row] for row in distinct_rows(boxes_xyxy, boxes_xyxy[:, 2] - boxes_xyxy[:, 0])]
