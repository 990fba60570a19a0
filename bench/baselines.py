"""What Doorpost is measured against."""

from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
import onnx

from engine.arrays import Floats, Pixels, normalised
from engine.packs.store import Pack
from engine.runtime import graph

LOOP_SIDE_PX = 640
LOOP_FPS = 10
PUBLISHED_THRESHOLD = 0.363
MIN_DETECTION_SCORE = 0.7
"""OpenCV's default of 0.9 would miss half of the faces in these clips."""


def decode_floor(video: Path) -> None:
    """Decodes every frame on one thread, and does nothing with it."""
    with av.open(str(video)) as container:
        container.streams.video[0].codec_context.thread_count = 1
        for _ in container.decode(video=0):
            pass


class OpenCvLoop:
    """The usual do-it-yourself loop: OpenCV's own classes on the same weights, on one thread.

    It embeds every face ten times a second, and names at the published 1:1 threshold.
    """

    def __init__(self, pack: Pack, scratch: Path) -> None:
        cv2.setNumThreads(1)
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)
        detector, embedder = scratch / "yunet.onnx", scratch / "sface.onnx"
        for source, target in ((pack.detector_path, detector), (pack.embedder_path, embedder)):
            model = onnx.load(source)
            graph.make_runnable(model)
            if target is detector:
                graph.free_axes(model, image_size=True)
            onnx.save(model, target)
        self._detector = cv2.FaceDetectorYN.create(
            str(detector), "", (320, 320), MIN_DETECTION_SCORE
        )
        self._recogniser = cv2.FaceRecognizerSF.create(str(embedder), "")

    def enrol(self, folder: Path) -> dict[str, Floats]:
        gallery = {}
        for path in sorted(folder.iterdir()):
            image = np.asarray(cv2.imread(str(path)))
            if faces := self._faces(image):
                gallery[path.stem] = self._embed(image, max(faces, key=lambda face: face[2]))
        return gallery

    def run(self, video: Path, gallery: dict[str, Floats]) -> list[dict[str, Any]]:
        """One event for each name, at its first score over the threshold."""
        names, templates = list(gallery), np.stack(list(gallery.values()))
        capture = cv2.VideoCapture(str(video), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
        fps = capture.get(cv2.CAP_PROP_FPS)
        events: dict[str, dict[str, Any]] = {}
        number, due = 0, 0.0
        while capture.grab():
            if number >= due:
                due += fps / LOOP_FPS
                image = capture.retrieve()[1]
                for face in self._faces(image):
                    scores = templates @ self._embed(image, face)
                    if scores.max() > PUBLISHED_THRESHOLD:
                        name, box = names[scores.argmax()], [*face[:2], *(face[:2] + face[2:4])]
                        event = {"person_id": name, "box": box, "offset_s": number / fps}
                        events.setdefault(name, {"type": "recognized", **event})
            number += 1
        capture.release()
        return list(events.values())

    def _faces(self, image: Pixels) -> list[Floats]:
        scale = min(LOOP_SIDE_PX / max(image.shape[:2]), 1)
        small = cv2.resize(image, None, fx=scale, fy=scale)
        self._detector.setInputSize(small.shape[1::-1])
        faces = self._detector.detect(small)[1]
        return [] if faces is None else list(np.asarray(faces / scale, np.float32))

    def _embed(self, image: Pixels, face: Floats) -> Floats:
        feature = self._recogniser.feature(self._recogniser.alignCrop(image, face))
        return normalised(np.asarray(feature[0], np.float32))
