"""Live cameras that rest, with and without a substream."""

import math
import threading
import time
from contextlib import ExitStack, closing
from datetime import datetime

import cv2
import pytest

from doorpost.demo.footage import FPS
from doorpost.demo.rtsp import SimulatedCamera
from events.history import coverage
from stream.capture import savings
from stream.worker.status import workers
from tests.support.command import published
from tests.support.waiting import wait_until

pytestmark = pytest.mark.long


def test_resting_cameras_name_a_passer_keep_their_coverage_and_say_what_to_change(
    host, redis, stage
):
    has_parcel = threading.Event()

    def with_parcel(image):
        """It moves by the clock, so that all streams show it alike."""
        now_s = time.monotonic()
        x, y = 280 + 200 * math.sin(0.5 * now_s), 200 + 120 * math.sin(0.23 * now_s)
        return cv2.rectangle(image.copy(), (int(x), int(y), 80, 80), (20, 20, 20), cv2.FILLED)

    def room():
        return (with_parcel(image) if has_parcel.is_set() else image for image in stage())

    def small(turn):
        return lambda: (turn(cv2.resize(image, (320, 240))) for image in room())

    def flickering(image):
        return cv2.add(image, (time.monotonic() // 1 % 2,) * 4)

    def cameras():
        return {camera.name: camera for worker in workers(redis) for camera in worker.cameras}

    def named():
        return sorted((e["camera"], e["person_id"]) for e in published(redis, "recognized"))

    with ExitStack() as stack:

        def serve(film, **options):
            return stack.enter_context(closing(SimulatedCamera(film, FPS, **options))).url

        mjpeg = serve(room, codec="mjpeg")
        settings = {
            "alone": f'url = "{serve(stage, keyframe_interval_s=10)}"',
            "bare": f'url = "{mjpeg}"',
            "helped": f'url = "{mjpeg}"\nsubstream = "{serve(small(flickering))}"',
            "misled": f'url = "{mjpeg}"\nsubstream = "{serve(small(lambda image: ~image))}"',
        }
        host.configure("\n".join(f"[cameras.{name}]\n{keys}" for name, keys in settings.items()))
        host.enrol(2)
        with host.running("run") as service:
            service.await_cameras(len(settings))
            advice = {"alone": None, "bare": savings.CODEC, "helped": None}
            advice["misled"] = savings.SUBSTREAM_DIFFERS
            wait_until(lambda: {name: c.saving for name, c in cameras().items()} == advice)
            assert cameras()["helped"].quiet_by == "decoding", "its lag is still unknown"
            has_parcel.set()
            wait_until(lambda: cameras()["helped"].quiet_by == "substream")
            has_parcel.clear()
            wait_until(lambda: all(cameras()[name].resting for name in ("alone", "helped")))

            before = service.metric("frames_decoded_total", camera="alone")
            service.await_watching(4)
            assert service.metric("frames_decoded_total", camera="alone") - before < 2 * FPS

            stage.show(2)
            wait_until(lambda: named() == [(name, "s2") for name in settings])
    for name in ("alone", "helped"):
        [event] = [e for e in published(redis, "recognized") if e["camera"] == name]
        named_ms = datetime.fromisoformat(event["time"]).timestamp() * 1000
        assert any(
            c.start_ms <= named_ms - 4000 < named_ms <= c.end_ms + 1 for c in coverage(redis, name)
        )
