"""A pack's two networks, loaded and warm."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from engine.alignment import SIDE_PX
from engine.detection import Detector
from engine.embedding import Embedder
from engine.packs import Pack
from engine.preparation import prepared
from engine.session import Session
from engine.settings import EngineSettings


@dataclass(frozen=True)
class Engine:
    pack: Pack
    detector: Detector
    embedder: Embedder
    provider: str
    """The ONNX Runtime provider that really runs the embedder."""

    @classmethod
    def load(cls, pack: Pack, settings: EngineSettings) -> Self:
        # Our images are too small for OpenCV's thread pool to repay its wake-ups.
        cv2.setNumThreads(1)
        manifest, cache = pack.manifest, pack.cache_dir
        detecting = prepared(pack.detector_path, manifest.detector.sha256, cache, detector=True)
        embedding = prepared(pack.embedder_path, manifest.embedder.sha256, cache, detector=False)
        detector = Detector(Session(detecting, settings), manifest.detector.kind)
        session = Session(embedding, settings)
        embedder = Embedder(session, manifest.embedder)
        embedder.embed([np.zeros((SIDE_PX, SIDE_PX, 3), np.uint8)])
        return cls(pack, detector, embedder, session.provider)

    @property
    def model_id(self) -> str:
        return self.pack.manifest.model_id
