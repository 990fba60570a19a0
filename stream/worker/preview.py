"""Live pictures and walk tests for the console, made only while someone subscribes.

They travel by Redis's publish and subscribe, which stores nothing and reaches every host.
"""

import base64
import json
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from redis import Redis, RedisError

from stream.camera_analysis import CameraAnalysis
from stream.cameras import Camera
from stream.decide.liveness import Liveness
from stream.pipeline import FrameResult
from stream.worker.walk_test import Passers, WalkTest

CHANNEL = "doorpost:preview:{camera}"
WALK_TEST_CHANNEL = "doorpost:walk-test:{camera}"
INTERVAL_S = 0.2
SUBSCRIBERS_POLL_S = 0.5


class Previews:
    """Encodes and publishes previews and walk tests on a thread of its own."""

    def __init__(self, redis: Redis) -> None:
        self._redis = redis
        self._wanted: set[str] = set()
        self._newest: dict[str, Callable[[], str]] = {}
        """For each channel, what encodes its next message."""
        self._walk_tests: WeakKeyDictionary[CameraAnalysis, WalkTest] = WeakKeyDictionary()
        threading.Thread(target=self._run, name="previews", daemon=True).start()

    def is_watched(self, camera: Camera) -> bool:
        channels = (each.format(camera=camera.name) for each in (CHANNEL, WALK_TEST_CHANNEL))
        return not self._wanted.isdisjoint(channels)

    def offer(self, result: FrameResult) -> None:
        """Keeps what someone subscribes to. Without subscribers it does no work."""
        analysis, camera = result.analysis, result.analysis.camera
        if camera.preview and (channel := CHANNEL.format(camera=camera.name)) in self._wanted:
            self._newest[channel] = partial(_message, result, _faces(result))
        if (channel := WALK_TEST_CHANNEL.format(camera=camera.name)) in self._wanted:
            if analysis not in self._walk_tests:
                self._walk_tests[analysis] = WalkTest(analysis)
            passers = self._walk_tests[analysis].record(result)
            self._newest[channel] = Passers(passers).model_dump_json
        else:
            self._walk_tests.pop(analysis, None)

    def _run(self) -> None:
        polled_s = 0.0
        while True:
            time.sleep(INTERVAL_S if self._wanted else SUBSCRIBERS_POLL_S)
            newest, self._newest = self._newest, {}
            try:
                if time.monotonic() - polled_s >= SUBSCRIBERS_POLL_S:
                    polled_s, self._wanted = time.monotonic(), self._subscribed()
                for channel, encode in list(newest.items()):
                    self._redis.publish(channel, encode())
            except RedisError:
                self._wanted = set()  # nobody can be watching

    def _subscribed(self) -> set[str]:
        channels: Any = self._redis.pubsub_channels("doorpost:*")
        return {channel.decode(errors="replace") for channel in channels}


def _faces(result: FrameResult) -> list[dict[str, Any]]:
    frame = result.frame
    return [
        {
            "box": np.round(track.box_xyxy / (frame.size_wh * 2), 4).tolist(),
            "person_id": face.person_id,
            "spoof": face.liveness is Liveness.SPOOF,
            "unknown": face.settled_unnamed,
        }
        for track, face in result.analysis.decider.faces.items()
        if track.last_s == frame.time_s
    ]


def _message(result: FrameResult, faces: list[dict[str, Any]]) -> str:
    return json.dumps(
        {
            "jpeg": base64.b64encode(result.frame.jpeg()).decode(),
            "faces": faces,
            "zone": result.analysis.camera.zone,
            "time_s": round(result.frame.captured_s, 3),
        }
    )
