"""A decoded frame, seen upright and unsqueezed. Only the regions asked for are ever converted."""

import math
from functools import cache, cached_property

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange

from engine.arrays import Floats, Pixels
from engine.faces.views import Region
from stream.capture import interlacing

PLANAR_YUV = {f"yuv{range_}{chroma}p" for range_ in ("", "j") for chroma in (420, 422, 444)}
READ_IN_PLACE = {*PLANAR_YUV, "nv12"}
BT709 = 1
ROTATIONS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}

Box = tuple[int, int, int, int]
"""Left, top, right and bottom, in whole pixels."""


class Frame:
    """One frame and its time. Coordinates are upright, except where a name says `source`."""

    def __init__(
        self,
        av_frame: av.VideoFrame,
        time_s: float,
        captured_s: float,
        rotation: int = 0,
        stretch: float = 1,
    ) -> None:
        self.time_s = time_s
        """On a clock that never goes back: arrival for a camera, position for a file."""
        self.captured_s = captured_s
        """The same moment as Unix time."""
        self._av_frame = av_frame
        self._rotation = rotation
        # The squeezed side grows, since to shrink the other would make faces too small.
        width = round(av_frame.width * max(stretch, 1))
        height = round(av_frame.height / min(stretch, 1))
        self.size_wh = (height, width) if rotation % 180 else (width, height)

    @property
    def stamp_s(self) -> float:
        """The stream's own timestamp, which starts anywhere. NaN if it has none."""
        stamp_s = self._av_frame.time
        return math.nan if stamp_s is None else stamp_s

    def source_box(self, box_xyxy: Floats | Region) -> Box:
        """The box in the frame as the camera sent it, cut to that frame and never empty."""
        width, height = self.size_wh
        left, top, right, bottom = map(float, box_xyxy)
        x0, y0, x1, y1 = left / width, top / height, right / width, bottom / height
        for _ in range(self._rotation // 90):
            x0, y0, x1, y1 = y0, 1 - x1, y1, 1 - x0
        first_x, last_x = _span(x0, x1, self._av_frame.width)
        first_y, last_y = _span(y0, y1, self._av_frame.height)
        return first_x, first_y, last_x, last_y

    def crop_grey(self, region: Floats | Region, size_wh: tuple[int, int]) -> Pixels:
        """The region's brightness at this size. Pixels are sampled, not averaged, for speed."""
        return self._crop(self._planes[0], self.source_box(region), size_wh, cv2.INTER_LINEAR)

    def crop_bgr(self, region: Region, size_wh: tuple[int, int], *, rough: bool = False) -> Pixels:
        """The region at this size. `rough` skips the averaging that only embedding needs."""
        shrinks_much = region[2] - region[0] > 2 * size_wh[0]
        method = cv2.INTER_AREA if shrinks_much and not rough else cv2.INTER_LINEAR
        yuv = self._crop_yuv(self._plain_luma, self.source_box(region), size_wh, method)
        av_frame = self._yuv
        full_range = av_frame.color_range == ColorRange.JPEG or av_frame.format.name.startswith(
            "yuvj"
        )
        return cv2.transform(yuv, _yuv_to_bgr(av_frame.colorspace == BT709, full_range))

    def jpeg(self, max_width_px: int = 800, quality: int = 70) -> bytes:
        """The whole frame, for a person to look at."""
        width, height = self.size_wh
        scale = min(max_width_px / width, 1)
        size_wh = round(width * scale), max(round(height * scale), 1)
        image = self.crop_bgr((0, 0, width, height), size_wh, rough=True)
        return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()

    def yuv(self, size_wh: tuple[int, int]) -> Pixels:
        """Y, U and V of the whole frame, sampled at this size."""
        whole = self.source_box((0, 0, *self.size_wh))
        return self._crop_yuv(self._planes[0], whole, size_wh, cv2.INTER_LINEAR)

    def _crop_yuv(self, luma: Pixels, source: Box, size_wh: tuple[int, int], method: int) -> Pixels:
        planes = luma, *self._planes[1:]
        return cv2.merge([self._crop(plane, source, size_wh, method) for plane in planes])

    def _crop(self, plane: Pixels, source: Box, size_wh: tuple[int, int], method: int) -> Pixels:
        # A chroma plane may have one value for every two pixels.
        step_x = round(self._av_frame.width / plane.shape[1])
        step_y = round(self._av_frame.height / plane.shape[0])
        left, top, right, bottom = source
        rows = slice(top // step_y, math.ceil(bottom / step_y))
        part = plane[rows, left // step_x : math.ceil(right / step_x)]
        unrotated_wh = size_wh[::-1] if self._rotation % 180 else size_wh
        scaled = cv2.resize(part, unrotated_wh, interpolation=method)
        return cv2.rotate(scaled, ROTATIONS[self._rotation]) if self._rotation else scaled

    @cached_property
    def _yuv(self) -> av.VideoFrame:
        if self._av_frame.format.name in READ_IN_PLACE:
            return self._av_frame
        if self._av_frame.format.name == "cuda":
            return self._av_frame.reformat(format="nv12")
        return self._av_frame.reformat(format="yuv420p", dst_color_range=ColorRange.JPEG, threads=1)

    @cached_property
    def _planes(self) -> list[Pixels]:
        """Y, U and V; or Y and the pairs of U and V, as NVDEC gives them."""
        luma, *chroma = self._yuv.planes
        return [_pixels(luma, 1), *(_pixels(plane, 2 // len(chroma)) for plane in chroma)]

    @cached_property
    def _plain_luma(self) -> Pixels:
        """Y without the comb of interlacing, which hides faces. Finding motion does without it."""
        luma = self._planes[0]
        if interlacing.may_be_interlaced(self._av_frame) and interlacing.is_combed(luma):
            return interlacing.without_comb(luma)
        return luma


def _pixels(plane: av.video.plane.VideoPlane, channels: int) -> Pixels:
    rows = np.asarray(plane, np.uint8).reshape(plane.height, -1)[:, : plane.width * channels]
    return rows if channels == 1 else rows.reshape(plane.height, -1, channels)


def _span(start: float, end: float, pixels: int) -> tuple[int, int]:
    """Two fractions of a side as pixel positions, inside the side and at least one pixel apart."""
    first = min(max(round(start * pixels), 0), pixels - 1)
    return first, min(max(round(end * pixels), first + 1), pixels)


@cache
def _yuv_to_bgr(bt709: bool, full_range: bool) -> Floats:
    """The (3, 4) affine map, from the luma weights of BT.709 or BT.601."""
    red, blue = (0.2126, 0.0722) if bt709 else (0.299, 0.114)
    green = 1 - red - blue
    from_u, from_v = 2 * (1 - blue), 2 * (1 - red)
    matrix = np.array(
        [[1, from_u, 0], [1, -from_u * blue / green, -from_v * red / green], [1, 0, from_v]]
    )
    if not full_range:
        matrix *= [255 / 219, 255 / 224, 255 / 224]
    black = np.array([0 if full_range else 16, 128, 128])
    return np.column_stack([matrix, -matrix @ black]).astype(np.float32)
