"""A face as it is stored: cut out with a margin, so that any model can align it again."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import cv2
import numpy as np

from engine.arrays import Floats, Pixels
from engine.errors import PhotoError
from engine.faces.alignment import align

if TYPE_CHECKING:
    from engine.faces.views import View
    from engine.loading import Engine

JPEG_QUALITY = 95


@dataclass(frozen=True)
class StoredPhoto:
    """A face's cut-out as a JPEG, and the landmarks to align it by."""

    photo_id: str
    cutout_jpeg: bytes
    landmarks: bytes
    """Five points in the cut-out, as packed float32."""

    @classmethod
    def of(cls, photo_id: str, view: "View") -> Self:
        _, jpeg = cv2.imencode(".jpg", view.cutout_bgr, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])
        return cls(photo_id, jpeg.tobytes(), view.landmarks_xy.astype("<f4").tobytes())

    def aligned_bgr(self) -> Pixels:
        encoded = np.frombuffer(self.cutout_jpeg, np.uint8)
        cutout = cv2.imdecode(encoded, cv2.IMREAD_COLOR) if len(encoded) else None
        if cutout is None or len(self.landmarks) != 5 * 2 * 4:
            raise PhotoError(f"the stored photo {self.photo_id} is damaged")
        return align(cutout, np.frombuffer(self.landmarks, "<f4").reshape(5, 2))

    def template(self, engine: "Engine") -> Floats:
        vector = engine.embedder.template(self.aligned_bgr())
        if not np.linalg.norm(vector) > 0.99:
            raise PhotoError(f"{engine.model_id} gives no vector for the photo {self.photo_id}")
        return vector
