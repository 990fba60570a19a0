"""Face detection with YuNet or SCRFD, at the scale of the image that it is given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray
from onnxruntime import InferenceSession

from engine.arrays import Floats, Ints, Pixels
from engine.faces.detections import Detections
from engine.packs.manifest import DetectorKind

STRIDES = (8, 16, 32)
GAP_PX = 4
"""The space between images that are tiled for one run."""
MAX_CANDIDATES = 1000
"""Bounds the quadratic search for overlaps on a picture full of faces."""


@lru_cache(maxsize=256)
def _anchors(height: int, width: int, per_cell: int) -> Floats:
    """(anchors, 3): x, y and stride in pixels, in the order of the networks' outputs."""
    levels = []
    for stride in STRIDES:
        ys, xs = np.mgrid[0:height:stride, 0:width:stride].reshape(2, -1)
        levels.append(np.column_stack([xs, ys, np.full_like(xs, stride)]).repeat(per_cell, axis=0))
    return np.concatenate(levels).astype(np.float32)


def _confident_rows(scores: Floats, min_score: float) -> NDArray[np.intp]:
    """The rows that reach `min_score`, or the best MAX_CANDIDATES of them."""
    rows = (scores >= min_score).nonzero()[0]
    return rows[np.argsort(-scores[rows])[:MAX_CANDIDATES]] if len(rows) > MAX_CANDIDATES else rows


def _decode_yunet(heads: list[Floats], shape_hw: tuple[int, int], min_score: float) -> Detections:
    classes, objects, boxes, points = heads
    scores = np.sqrt(classes[:, 0] * objects[:, 0])
    rows = _confident_rows(scores, min_score)
    anchors, boxes = _anchors(*shape_hw, 1)[rows], boxes[rows]
    cells_xy, strides = anchors[:, :2], anchors[:, 2:]
    centres = cells_xy + boxes[:, :2] * strides
    halves = np.exp(boxes[:, 2:]) * strides / 2
    corners = np.concatenate([centres - halves, centres + halves], axis=1)
    landmarks = cells_xy[:, None] + (points[rows] * strides).reshape(-1, 5, 2)
    return Detections(corners, landmarks, scores[rows])


def _decode_scrfd(heads: list[Floats], shape_hw: tuple[int, int], min_score: float) -> Detections:
    scores, boxes, points = heads
    rows = _confident_rows(scores[:, 0], min_score)
    anchors = _anchors(*shape_hw, 2)[rows]
    cells_xy, strides = anchors[:, :2], anchors[:, 2:]
    distances = boxes[rows] * strides
    corners = np.hstack([cells_xy - distances[:, :2], cells_xy + distances[:, 2:]])
    landmarks = cells_xy[:, None] + (points[rows] * strides).reshape(-1, 5, 2)
    return Detections(corners, landmarks, scores[rows, 0])


@dataclass(frozen=True)
class Architecture:
    """How to feed one kind of detector and read its outputs."""

    outputs: int
    """How many tensors the network returns, which identifies the kind of an unknown file."""
    preprocess: Callable[[Floats], Floats]
    """Makes the network's input from (3, height, width) BGR pixels of 0-255."""
    decode: Callable[[list[Floats], tuple[int, int], float], Detections]
    likely: float
    """The lowest score at which a box is reported."""
    certain: float
    """The lowest score at which a box is surely a face, and its landmarks can be trusted."""


ARCHITECTURES: dict[DetectorKind, Architecture] = {
    "yunet": Architecture(12, lambda bgr: bgr, _decode_yunet, likely=0.5, certain=0.75),
    "scrfd": Architecture(
        9, lambda bgr: (bgr[::-1] - 127.5) / 128, _decode_scrfd, likely=0.35, certain=0.55
    ),
}


def _tile_layout(sizes_wh: Sequence[tuple[int, int]]) -> Ints:
    """Places images of these sizes in columns as high as the tallest. Returns a box for each."""
    boxes_xyxy = np.zeros((len(sizes_wh), 4), np.int64)
    tallest = max(height for _, height in sizes_wh)
    limit = tallest + -tallest % STRIDES[-1]
    left = top = next_left = 0
    for row, (width, height) in sorted(enumerate(sizes_wh), key=lambda item: -item[1][1]):
        if top + height > limit:
            left, top = next_left, 0
        boxes_xyxy[row] = left, top, left + width, top + height
        top, next_left = top + height + GAP_PX, max(next_left, left + width + GAP_PX)
    return boxes_xyxy


def _mosaic(images_bgr: Sequence[Pixels]) -> tuple[Pixels, Ints]:
    """The images tiled into one, and the box of each in it."""
    tiles_xyxy = _tile_layout([(image.shape[1], image.shape[0]) for image in images_bgr])
    if len(images_bgr) == 1:
        return images_bgr[0], tiles_xyxy
    mosaic = np.zeros((tiles_xyxy[:, 3].max(), tiles_xyxy[:, 2].max(), 3), np.uint8)
    for image, (left, top, right, bottom) in zip(images_bgr, tiles_xyxy.tolist(), strict=True):
        mosaic[top:bottom, left:right] = image
    return mosaic, tiles_xyxy


def _by_tile(faces: Detections, tiles_xyxy: Ints) -> list[Detections]:
    """The faces of a mosaic that lie in each tile, in that tile's pixels."""
    if len(tiles_xyxy) == 1:
        return [faces]
    centres_xy = faces.centres_xy
    return [
        faces[((box[:2] <= centres_xy) & (centres_xy < box[2:])).all(axis=1)].moved(1, -box[:2])
        for box in tiles_xyxy
    ]


@dataclass(frozen=True)
class Outputs:
    """What a detector's network gives for one image."""

    heads: list[Floats]
    """Each has a row for every anchor."""
    shape_hw: tuple[int, int]
    """The size that the image was padded to."""


Network = Callable[[Sequence[Pixels]], list[Outputs]]
"""Takes BGR images of any sizes. No image affects the outputs of another."""


class CpuNetwork:
    """Runs one image at a time, at its own size."""

    def __init__(self, session: InferenceSession, kind: DetectorKind) -> None:
        self._session = session
        self._input = session.get_inputs()[0].name
        self._preprocess = ARCHITECTURES[kind].preprocess

    def __call__(self, images_bgr: Sequence[Pixels]) -> list[Outputs]:
        return [self._run(image) for image in images_bgr]

    def _run(self, image_bgr: Pixels) -> Outputs:
        height, width = image_bgr.shape[:2]
        step = STRIDES[-1]
        padded = np.zeros((3, height + -height % step, width + -width % step), np.float32)
        for plane, channel in zip(padded, cv2.split(image_bgr), strict=True):
            plane[:height, :width] = channel
        outputs = self._session.run(None, {self._input: self._preprocess(padded)[None]})

        # Each head has an output for each stride. Some exports add a batch axis and some do not.
        rows = [output.reshape(-1, output.shape[-1]) for output in outputs]
        heads = [
            np.concatenate(rows[i : i + len(STRIDES)]) for i in range(0, len(rows), len(STRIDES))
        ]
        return Outputs(heads, (padded.shape[1], padded.shape[2]))


class Detector:
    """Finds faces of about 10 to 300 pixels. Callers scale the image to suit."""

    def __init__(self, network: Network, kind: DetectorKind) -> None:
        self._network = network
        self._architecture = ARCHITECTURES[kind]
        self.certain = self._architecture.certain

    def detect(self, image_bgr: Pixels) -> Detections:
        """The faces in the image, most confident first, in the image's pixels."""
        return self.detect_each([image_bgr])[0]

    def detect_each(self, images_bgr: Sequence[Pixels]) -> list[Detections]:
        """What `detect` gives for each image. A GPU runs them in batches."""
        decode, likely = self._architecture.decode, self._architecture.likely
        return [
            decode(outputs.heads, outputs.shape_hw, likely).distinct()
            for outputs in self._network(images_bgr)
        ]

    def detect_tiled(self, groups_bgr: Sequence[Sequence[Pixels]]) -> list[list[Detections]]:
        """The faces in each image of each group. A group's images are tiled into one.

        For small images, the overhead of a run costs more than their pixels do. Tiles affect their
        neighbours a little, so a group holds the regions of one frame, and never of two cameras.
        """
        mosaics = [_mosaic(group) for group in groups_bgr if group]
        found = self.detect_each([mosaic for mosaic, _ in mosaics])
        tiled = (_by_tile(faces, tiles) for faces, (_, tiles) in zip(found, mosaics, strict=True))
        return [next(tiled) if group else [] for group in groups_bgr]
