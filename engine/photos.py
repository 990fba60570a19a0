"""Still photos, as phones, scanners and editors save them, and the faces in them."""

import io
import warnings
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import pillow_heif
from PIL import Image, ImageOps, UnidentifiedImageError

from engine.arrays import Pixels
from engine.detection import Detector
from engine.errors import PhotoError
from engine.faces import Faces, distinct_rows
from engine.views import Region, View, look, steadied

FORMATS = ("JPEG", "PNG", "HEIF", "AVIF", "WEBP", "TIFF", "BMP", "GIF", "PPM")
MAX_BYTES = 100_000_000
MAX_PIXELS = 120_000_000
MAX_FACES = 8
"""Only the largest few faces can be a photo's subject."""

SEARCH_SIDES_PX = ((160, 640), (1920,))
"""Rounds of sizes for the long side. The second, for distant faces, runs if the first fails."""


@dataclass(frozen=True)
class Photo:
    pixels_bgr: Pixels

    @property
    def size_wh(self) -> tuple[int, int]:
        height, width = self.pixels_bgr.shape[:2]
        return width, height

    def crop_bgr(self, region: Region, size_wh: tuple[int, int]) -> Pixels:
        left, top, right, bottom = region
        method = cv2.INTER_AREA if size_wh[0] < right - left else cv2.INTER_LINEAR
        return cv2.resize(self.pixels_bgr[top:bottom, left:right], size_wh, interpolation=method)


def photo_bytes(path: Path) -> bytes:
    try:
        if not path.is_file():
            raise PhotoError(
                "it is a folder, not a photo" if path.is_dir() else "there is no such file"
            )
        if path.stat().st_size > MAX_BYTES:
            raise PhotoError(f"it is larger than {MAX_BYTES // 10**6} MB; scale it down")
        return path.read_bytes()
    except OSError as error:
        raise PhotoError(f"it cannot be read: {error.strerror}") from None


def read_photo(path: Path) -> Photo:
    return decode_photo(photo_bytes(path))


def decode_photo(content: bytes) -> Photo:
    """Upright and in 8-bit colour. The content decides the format, whatever the file's name."""
    pillow_heif.register_heif_opener()
    too_large = f"it has more than {MAX_PIXELS // 10**6} megapixels; scale it down"
    file = io.BytesIO(content)
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(file, formats=FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise PhotoError(too_large)
            ImageOps.exif_transpose(image, in_place=True)
            return Photo(cv2.cvtColor(np.asarray(_as_rgb(image)), cv2.COLOR_RGB2BGR))
    except Image.DecompressionBombError:
        raise PhotoError(too_large) from None
    except UnidentifiedImageError:
        raise PhotoError("it is not a JPEG, PNG, HEIC, AVIF, WebP, TIFF, BMP or GIF") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise PhotoError(f"it is damaged: {error}") from None


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):
        # Pillow clips 16-bit grey to white instead of scaling it.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        paper = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(paper, image.convert("RGBA"))
    return image.convert("RGB")


def views_in(detector: Detector, photo: Photo) -> list[View]:
    """The faces in a photo, largest first, from one that fills it to one far away."""
    for sides_px in SEARCH_SIDES_PX:
        faces = Faces.joined([_detect(detector, photo, side) for side in sides_px]).distinct()
        largest = faces.boxes_xyxy[np.argsort(-faces.widths_px)[:MAX_FACES]]
        if views := [view for box in largest if (view := look(detector, photo, box))]:
            return _largest_first(views)
    return []


def central_view(detector: Detector, photo: Photo) -> View:
    """The face nearest the middle, which is the labelled one in data sets such as LFW."""
    views = views_in(detector, photo)
    if not views:
        raise PhotoError("no face was found")
    doubled_middle = np.array(photo.size_wh)
    views.sort(key=lambda view: np.hypot(*(view.box_xyxy[:2] + view.box_xyxy[2:] - doubled_middle)))
    return steadied(detector, views[0])


def _detect(detector: Detector, photo: Photo, side_px: int) -> Faces:
    size = np.array(photo.size_wh)
    scaled = np.maximum(np.round(size * min(side_px / size.max(), 1)), 1).astype(int)
    small = photo.crop_bgr((0, 0, *photo.size_wh), tuple(scaled.tolist()))
    return detector.detect(small).moved(size / scaled)


def _largest_first(views: list[View]) -> list[View]:
    """Also drops repeats, since two rough boxes can close in on one face."""
    boxes_xyxy = np.stack([view.box_xyxy for view in views])
    return [views[row] for row in distinct_rows(boxes_xyxy, boxes_xyxy[:, 2] - boxes_xyxy[:, 0])]
