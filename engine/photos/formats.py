"""The bytes of a photo as pixels. The content decides the format, whatever the file's name."""

import io
import re
import struct
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from typing import Any

import cv2
import numpy as np
import pillow_heif
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError
from PIL.ExifTags import Base as Tag

from common.process_pool import leave_to_parent
from engine.arrays import Pixels
from engine.errors import PhotoError
from engine.photos.repair import CUT_OFF, repaired

FORMATS = ("JPEG", "PNG", "HEIF", "AVIF", "WEBP", "TIFF", "BMP", "GIF", "PPM", "JPEG2000")
TIFF_STARTS = (b"II*\0", b"MM\0*")
BIG_TIFF_STARTS = (b"II+\0", b"MM\0+")
PDF_START = re.compile(rb"[^\0\xff]{0,1024}%PDF-")
"""Viewers allow text before this mark. An image's metadata may quote it too, but an image starts
with binary bytes, which do not match."""
WHITE_IS_ZERO, FLOAT_RGB = 0, (3, 3, 3)
"""Values of a TIFF's PhotometricInterpretation and SampleFormat."""

MAX_PIXELS = 120_000_000
MAX_PHONE_PIXELS = 210_000_000
"""The limit for JPEG and HEIC, in which phones save 200 megapixels. Above MAX_PIXELS, they are read
at half size."""

MAX_POOL_PIXELS = 26_000_000
"""Larger photos are decoded one at a time, so that the memory does not grow with the cores."""

MAX_PAGES = 10
PAGE_SIDE_PX = 3508
"""The long side at which a PDF's page is drawn: that of A4 at 300 dpi."""

TOO_LARGE = (
    f"it has more than {MAX_PIXELS // 10**6} megapixels "
    f"({MAX_PHONE_PIXELS // 10**6} for JPEG and HEIC); scale it down"
)
UNKNOWN_FORMAT = (
    "it is not a JPEG, PNG, HEIC, AVIF, WebP, TIFF, BMP, GIF, JPEG 2000, DNG or PDF "
    "that can be opened; if a viewer shows it, export it from there as JPEG"
)
DECODER_ERRORS = (
    *(OSError, ValueError, SyntaxError, EOFError, RuntimeError, TypeError, LookupError),
    *(ArithmeticError, struct.error, cv2.error),
)
"""What the decoders raise for bad bytes."""

_pdfium_lock = threading.Lock()
"""PDFium serves one thread at a time."""


def pages_bgr(content: bytes) -> Iterator[Pixels]:
    """Each page in 8-bit colour, as a viewer shows it. Only a TIFF or a PDF has several."""
    if not content:
        raise PhotoError("it is empty; if it is kept in the cloud, download it first")
    read = _pdf_page if PDF_START.match(content) else _image_page
    for number in count():
        with _as_photo_errors():
            image = read(content, number)
            if image is None:
                return
            if number == MAX_PAGES:
                raise PhotoError(
                    f"its first {MAX_PAGES} pages show no face; save the photo's page by itself"
                )
            pixels_bgr = cv2.cvtColor(np.asarray(_as_rgb(image)), cv2.COLOR_RGB2BGR)
            image.close()
        yield pixels_bgr


@contextmanager
def _as_photo_errors() -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except Image.DecompressionBombError:
        raise PhotoError(TOO_LARGE) from None
    except UnidentifiedImageError:
        raise PhotoError(UNKNOWN_FORMAT) from None
    except DECODER_ERRORS as error:
        raise PhotoError(f"it is damaged: {str(error).strip()}") from None


def _image_page(content: bytes, number: int) -> Image.Image | None:
    """One page of an image file, or None past its last page."""
    tags = Image.Exif()
    if content.startswith(TIFF_STARTS):
        tags.load(content)
    is_dng = Tag.DNGVersion in tags
    if number and (is_dng or not content.startswith(TIFF_STARTS + BIG_TIFF_STARTS)):
        # The other pictures in a phone's file are previews, depth maps and gain maps.
        return None
    if is_dng and (raw_image := _decode_raw(content)):
        return raw_image
    if tags.get(Tag.SampleFormat) == FLOAT_RGB:
        return None if number else _float_colour(content, tags)

    image, *others = (_decode_page(variant, number) for variant in repaired(content))
    if any(other != image for other in others):
        raise PhotoError(CUT_OFF)
    return image


def _decode_page(content: bytes, number: int) -> Image.Image | None:
    pillow_heif.register_heif_opener()
    Image.MAX_IMAGE_PIXELS = MAX_PHONE_PIXELS
    image: Image.Image = Image.open(io.BytesIO(content), formats=FORMATS)
    if number:
        try:
            image.seek(number)
        except EOFError:
            return None
    if _is_too_large(image.width * image.height):
        image = _at_half_size(image)
    image.load()
    # Viewers show a photo whose EXIF is broken, and the face tells which way is up.
    with suppress(*DECODER_ERRORS):
        ImageOps.exif_transpose(image, in_place=True)
    return image


def _is_too_large(pixels: int) -> bool:
    """Every decoder asks this first."""
    if pixels > MAX_POOL_PIXELS:
        leave_to_parent()
    return pixels > MAX_PIXELS


def _at_half_size(image: Image.Image) -> Image.Image:
    from_a_phone = image.format in ("JPEG", "MPO", "HEIF")
    if not from_a_phone or image.width * image.height > MAX_PHONE_PIXELS:
        raise PhotoError(TOO_LARGE)
    if image.format == "HEIF":
        return image.reduce(2)
    # A JPEG can be decoded at half size, in a quarter of the memory.
    image.draft(None, (image.width // 2, image.height // 2))
    return image


def _float_colour(content: bytes, tags: Image.Exif) -> Image.Image:
    """Decodes a floating-point colour TIFF with OpenCV, since Pillow has no mode for it."""
    if _is_too_large(tags.get(Tag.ImageWidth, 0) * tags.get(Tag.ImageLength, 0)):
        raise PhotoError(TOO_LARGE)
    values_bgr = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
    if values_bgr is None:
        raise PhotoError(UNKNOWN_FORMAT)
    return _scaled_to_8_bits(values_bgr[..., ::-1])


def _decode_raw(content: bytes) -> Image.Image | None:
    """Develops a DNG. Returns None if LibRaw cannot, and the caller then reads its preview."""
    import rawpy

    with suppress(rawpy.LibRawError), rawpy.imread(io.BytesIO(content)) as raw:
        if _is_too_large(raw.sizes.raw_width * raw.sizes.raw_height):
            raise PhotoError(TOO_LARGE)
        return Image.fromarray(raw.postprocess(use_camera_wb=True, half_size=True))
    return None


def _pdf_page(content: bytes, number: int) -> Image.Image | None:
    import pypdfium2

    with _pdfium_lock:
        try:
            document = pypdfium2.PdfDocument(content)
        except pypdfium2.PdfiumError as error:
            locked = error.err_code == pypdfium2.raw.FPDF_ERR_PASSWORD
            reason = "it needs a password; save it without one" if locked else UNKNOWN_FORMAT
            raise PhotoError(reason) from None
        with document:
            if number >= len(document):
                return None
            page = document[number]
            bitmap = page.render(scale=PAGE_SIDE_PX / max(page.get_size()))
            image: Image.Image = bitmap.to_pil().copy()
            bitmap.close()
            return image


def _scaled_to_8_bits(values: NDArray[Any]) -> Image.Image:
    """Takes the brightest pixel for white, since floats and 32-bit integers have no agreed one."""
    values = np.nan_to_num(values.astype(np.float32), copy=False, posinf=0).clip(min=0)
    return Image.fromarray(cv2.convertScaleAbs(values, alpha=255 / (float(values.max()) or 1)))


def _as_rgb(image: Image.Image) -> Image.Image:
    # Pillow clips 16-bit grey to white instead of scaling it.
    if image.mode.startswith("I;16"):
        grey = (np.asarray(image) >> 8).astype(np.uint8)
        # Pillow inverts a white-is-zero TIFF of 8 bits, but not one of 16.
        tags = getattr(image, "tag_v2", {})
        negative = tags.get(Tag.PhotometricInterpretation) == WHITE_IS_ZERO
        image = Image.fromarray(~grey if negative else grey)
    elif image.mode in ("I", "F"):
        image = _scaled_to_8_bits(np.asarray(image))
    if image.has_transparency_data:
        paper = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(paper, image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")
