"""Live pictures for the console, made only while someone subscribes.

They travel by Redis's publish and subscribe, which stores nothing and reaches every host.
"""

import base64
import json
import threading
import time
from contextlib import suppress
from typing import Any

import cv2
import numpy as np
from redis import Redis, RedisError

from stream.decide.liveness import Liveness
from stream.pipeline import FrameResult

CHANNEL = "doorpost:preview:{camera}"
WIDTH_PX = 800
JPEG_QUALITY = 70
INTERVAL_S = 0.2
SUBSCRIBERS_POLL_S = 0.5


class Previews:
    """Encodes and publishes previews on a thread of its own."""

    def __init__(self, redis: Redis) -> None:
        self._redis = redis
        self._wanted: set[str] = set()
        self._newest: dict[str, tuple[FrameResult, list[dict[str, Any]]]] = {}
        threading.Thread(target=self._run, name="previews", daemon=True).start()

    def offer(self, result: FrameResult) -> None:
        """Keeps the frame if someone subscribes. This is cheap enough for the worker's loop."""
        camera, frame = result.analysis.camera, result.frame
        if camera.name in self._wanted and camera.preview:
            faces = [
                {
                    "box": np.round(track.box_xyxy / (frame.size_wh * 2), 4).tolist(),
                    "person_id": face.person_id,
                    "spoof": face.liveness is Liveness.SPOOF,
                    "unknown": face.settled_unnamed,
                }
                for track, face in result.analysis.decider.faces.items()
                if track.last_s == frame.time_s
            ]
            self._newest[camera.name] = result, faces

    def _run(self) -> None:
        polled_s = 0.0
        while True:
            time.sleep(INTERVAL_S if self._wanted else SUBSCRIBERS_POLL_S)
            newest, self._newest = self._newest, {}
            with suppress(RedisError):
                if time.monotonic() - polled_s >= SUBSCRIBERS_POLL_S:
                    polled_s, self._wanted = time.monotonic(), self._subscribed()
                for name, (result, faces) in list(newest.items()):
                    self._redis.publish(CHANNEL.format(camera=name), _message(result, faces))

    def _subscribed(self) -> set[str]:
        channels: Any = self._redis.pubsub_channels(CHANNEL.format(camera="*"))
        return {channel.decode(errors="replace").rpartition(":")[2] for channel in channels}


def _message(result: FrameResult, faces: list[dict[str, Any]]) -> str:
    width, height = result.frame.size_wh
    scale = min(WIDTH_PX / width, 1)
    size_wh = round(width * scale), max(round(height * scale), 1)
    image = result.frame.crop_bgr((0, 0, width, height), size_wh, rough=True)
    _, jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])
    zone = result.analysis.camera.zone
    return json.dumps(
        {"jpeg": base64.b64encode(jpeg.tobytes()).decode(), "faces": faces, "zone": zone}
    )
