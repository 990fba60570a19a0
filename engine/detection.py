"""Face detection with YuNet or SCRFD, at the scale of the image that it is given."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats, Pixels
from engine.faces import Faces
from engine.manifest import DetectorKind
from engine.session import Session

STRIDES = (8, 16, 32)
MAX_CANDIDATES = 1000
"""For each stride. Bounds the quadratic search for overlaps on a picture full of faces."""


def _confident(scores: Floats, min_score: float) -> list[int]:
    rows = np.flatnonzero(scores >= min_score)
    if len(rows) > MAX_CANDIDATES:
        rows = rows[np.argsort(-scores[rows])[:MAX_CANDIDATES]]
    return list(rows)


def _cells_xy(cells: list[int], columns: int) -> Floats:
    return np.array([(cell % columns, cell // columns) for cell in cells], np.float32)


def _decode_yunet(outputs: list[Floats], level: int, columns: int, min_score: float) -> Faces:
    classes, objects, boxes, points = (output[0] for output in outputs[level::3])
    scores = np.sqrt(classes[:, 0] * objects[:, 0])
    if not (rows := _confident(scores, min_score)):
        return NOBODY
    cells = _cells_xy(rows, columns)
    centres = cells + boxes[rows, :2]
    halves = np.exp(boxes[rows, 2:]) / 2
    landmarks = cells[:, None] + points[rows].reshape(-1, 5, 2)
    return Faces(np.hstack([centres - halves, centres + halves]), landmarks, scores[rows])


def _decode_scrfd(outputs: list[Floats], level: int, columns: int, min_score: float) -> Faces:
    # Some exports have a batch axis and some do not.
    scores, boxes, points = (output.reshape(-1, output.shape[-1]) for output in outputs[level::3])
    if not (rows := _confident(scores[:, 0], min_score)):
        return NOBODY
    cells = _cells_xy([row // 2 for row in rows], columns)  # two anchors a cell
    corners = np.hstack([cells - boxes[rows, :2], cells + boxes[rows, 2:]])
    landmarks = cells[:, None] + points[rows].reshape(-1, 5, 2)
    return Faces(corners, landmarks, scores[rows, 0])


@dataclass(frozen=True)
class Architecture:
    outputs: int
    preprocess: Callable[[Floats], Floats]
    """From (3, height, width) of BGR, 0-255."""
    decode: Callable[[list[Floats], int, int, float], Faces]
    """One stride's faces, in units of that stride."""
    likely: float
    """A score from which a box is worth following."""
    certain: float
    """A score from which a box is a face, and its landmarks can be trusted."""


NOBODY = Faces.joined([])
ARCHITECTURES: dict[DetectorKind, Architecture] = {
    "yunet": Architecture(12, lambda bgr: bgr, _decode_yunet, likely=0.5, certain=0.75),
    "scrfd": Architecture(
        9, lambda bgr: (bgr[::-1] - 127.5) / 128, _decode_scrfd, likely=0.35, certain=0.55
    ),
}


class Detector:
    """Finds faces of about 10 to 300 pixels. Callers scale the image to suit."""

    def __init__(self, session: Session, kind: DetectorKind) -> None:
        self._session = session
        self._architecture = ARCHITECTURES[kind]
        self.certain = self._architecture.certain

    def detect(self, image_bgr: Pixels) -> Faces:
        height, width = image_bgr.shape[:2]
        step = STRIDES[-1]
        padded = np.zeros((3, height + -height % step, width + -width % step), np.float32)
        padded[:, :height, :width] = image_bgr.transpose(2, 0, 1)
        outputs = self._session.run(self._architecture.preprocess(padded)[None])

        found = []
        for level, stride in enumerate(STRIDES):
            columns = padded.shape[2] // stride
            faces = self._architecture.decode(outputs, level, columns, self._architecture.likely)
            if len(faces):
                found.append(faces.moved(stride))
        return Faces.joined(found).distinct() if found else NOBODY
