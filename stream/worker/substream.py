"""Watches a camera's small second stream for motion, so that its main stream can rest."""

import math
import time
from dataclasses import replace

import cv2
import numpy as np

from engine.arrays import Floats, Pixels, normalised
from stream.address import Address
from stream.cameras import Camera
from stream.capture import cures, savings
from stream.capture.block_motion import MAX_CLOCK_SHARE
from stream.capture.frame import Frame
from stream.capture.reader import Reader, ReaderOptions
from stream.capture.sampling import Sampler
from stream.metrics import Metrics
from stream.vision.motion import MotionDetector
from stream.worker.substream_lag import LagCheck

RECENT_S = 0.5
"""A frame of the substream tells of the present for this long."""

MIN_CELL_PX = 4

FROZEN_S = 2.5
"""A live picture differs somewhere within this time, by its noise or at a keyframe. The look-back
covers it, so whoever passes as the substream freezes is still seen."""

FROZEN_ADVICE_S = 15
"""The advice stands this long, so that it does not come and go with each keyframe."""

COMPARE_S = 2
THUMBNAIL_WH = (32, 18)
MIN_CORRELATION = 0.9
"""The substream is believed only while it looks this much like the main stream."""


class Substream:
    """The worker's loop calls `watch` and `compare`, and the main stream's decoder `moves`.

    It connects only once it is asked, so a camera whose main stream has signs pays nothing for it.
    """

    def __init__(self, camera: Camera, address: Address, options: ReaderOptions) -> None:
        self._camera = camera
        name = f"{camera.name}, substream"
        small = replace(camera.at(address), name=name)
        # Metrics of its own, which are never published: it is no camera, and may be down.
        self._reader = Reader(small, Sampler(), Metrics().camera(name), options)
        self._motion: MotionDetector | None = None
        self._grey: Pixels | None = None
        """The newest frame, small."""
        self._main_width_px = 0
        self._is_alike: bool | None = None
        self._lag = LagCheck()
        self._is_asked = False
        self._newest_s = self._differed_s = self._compared_s = -math.inf
        self._changed_s = self._moved_s = self._frozen_s = -math.inf

    @property
    def fault(self) -> str | None:
        """Why it is of no use, as advice."""
        if self._reader.state and not self._reader.state.up:
            return savings.SUBSTREAM_DOWN
        if self._is_alike is False:
            return savings.SUBSTREAM_DIFFERS
        if self._newest_s < self._frozen_s + FROZEN_ADVICE_S:
            return savings.SUBSTREAM_FROZEN
        return savings.SUBSTREAM_LATE if self._lag.is_in_time is False else None

    def stop(self) -> None:
        self._reader.stop()

    def forget_lag(self) -> None:
        """Call it when either stream reconnects, since each connection has a lag of its own."""
        self._lag = LagCheck()

    def moves(self, time_s: float) -> bool | None:
        """Whether something moves at about this time. None if the substream cannot tell."""
        self._is_asked = True
        is_recent = time_s - self._newest_s <= RECENT_S
        is_live = time_s - self._differed_s <= FROZEN_S
        if not (self._is_alike and self._lag.is_in_time and is_recent and is_live):
            return None
        return time_s - self._moved_s <= RECENT_S

    def compare(self, main: Frame) -> None:
        """Takes a frame of the main stream, which also shows that the login works."""
        if not self._is_asked:
            return
        if not self._main_width_px:
            self._reader.start()
        self._main_width_px = main.size_wh[0]
        thumbnail = _thumbnail(_sampled(main))
        self._lag.note_main(main.time_s, main.stamp_s, thumbnail)
        if self._grey is not None and time.monotonic() - self._compared_s >= COMPARE_S:
            self._compared_s = time.monotonic()
            own = _thumbnail(self._grey)
            self._is_alike = bool(normalised(thumbnail) @ normalised(own) >= MIN_CORRELATION)

    def watch(self) -> None:
        """Looks for motion in the substream's newest frame, if there is one."""
        reader = self._reader
        while reader.changes:
            reader.changes.popleft()
            self.forget_lag()
        if reader.state and reader.state.cure == cures.LOGIN:
            reader.stop()  # more refusals would lock the main stream out too
        if (frame := reader.take_newest()) is None:
            return
        if self._motion is None or self._motion.size_wh != frame.size_wh:
            face_px = self._camera.scene.min_face_px * frame.size_wh[0] / self._main_width_px
            cell_px = max(face_px / 2, MIN_CELL_PX)
            self._motion = MotionDetector(frame.size_wh, cell_px, self._camera.zone)
        if share := self._motion.moved_share(frame):
            # A change in a single frame counts only if it is larger than the digits of a clock.
            if share > MAX_CLOCK_SHARE or frame.time_s - self._changed_s <= RECENT_S:
                self._moved_s = frame.time_s
            self._changed_s = frame.time_s
        grey, moves = _sampled(frame), self._moved_s == frame.time_s
        self._lag.note_substream(frame.time_s, frame.stamp_s, _thumbnail(grey), moves=moves)
        if self._grey is None or (grey != self._grey).any():
            self._differed_s = frame.time_s
        elif frame.time_s - self._differed_s > FROZEN_S:
            self._frozen_s = frame.time_s
        self._grey, self._newest_s = grey, frame.time_s


def _sampled(frame: Frame) -> Pixels:
    width, height = THUMBNAIL_WH
    return frame.crop_grey((0, 0, *frame.size_wh), (4 * width, 4 * height))


def _thumbnail(grey: Pixels) -> Floats:
    tiny = cv2.resize(grey, THUMBNAIL_WH, interpolation=cv2.INTER_AREA).ravel()
    return np.asarray(tiny - tiny.mean(), np.float32)
