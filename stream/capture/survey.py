"""Tries a camera once, and measures its stream: for `doctor`, and before the console saves it."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from engine.arrays import Pixels
from stream.cameras import Camera
from stream.capture import cures
from stream.capture.errors import SourceError
from stream.capture.frame import Frame
from stream.capture.login_throttle import one_attempt
from stream.capture.quiet import Encoding
from stream.capture.source import Source, flagged_rotation

SHORTEST_S = 5
LONGEST_S = 22
"""A stream is measured for SHORTEST_S, and on up to LONGEST_S until two keyframes have come. A
smart codec puts them ten seconds apart."""

BURST_S = 0.5
"""What has come while the stream was opened arrives at once, and says nothing of its rate."""

MIN_FPS, MAX_FPS = 8, 35
MAX_KEYFRAME_S = 4.5
SAMPLE_WH = (320, 180)


def open_once(camera: Camera, logins_dir: Path, nvdec_gpu: int | None = None) -> Source:
    """Opens the camera if the login throttle allows that now. Raises SourceError."""
    with one_attempt(logins_dir, camera.address):
        return Source(camera, nvdec_gpu=nvdec_gpu)


class Survey:
    """The figures of one stream. They hold from the first frame that `frames` yields."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self.codec = source.codec
        self._has_b_frames = False
        self.size_wh = (0, 0)
        self.flagged_rotation = 0
        self.is_frozen = True
        """Whether all frames were the same. A sensor's noise alone would make them differ."""
        self._first_grey: Pixels | None = None
        self._times_s: list[float] = []
        self._keyframes_s: list[float] = []

    def frames(self, interval_s: float = 0) -> Iterator[Frame]:
        """Measures every frame, and yields one at each interval, until the stream ends.

        The first is left out: a single picture is no video, and raises SourceError.
        """
        source, yielded_s = self._source, -math.inf
        for time_s, av_frame in source.timed_frames():
            if not self.is_complete:
                self._times_s.append(time_s)
                self._keyframes_s += [time_s] if av_frame.key_frame else []
            if self._length_s and time_s - yielded_s >= interval_s:
                frame, yielded_s = source.to_frame(av_frame, time_s, time_s), time_s
                self.size_wh, self.flagged_rotation = frame.size_wh, flagged_rotation(av_frame)
                self._has_b_frames = source.has_b_frames
                self._compare(frame)
                yield frame
        if not self._length_s:
            raise SourceError("it sent no video", cures.NOT_A_STREAM)

    def _compare(self, frame: Frame) -> None:
        if self.is_frozen:
            grey = frame.crop_grey((0, 0, *frame.size_wh), SAMPLE_WH)
            if self._first_grey is None:
                self._first_grey = grey
            self.is_frozen = np.array_equal(grey, self._first_grey)

    @property
    def _length_s(self) -> float:
        return self._times_s[-1] - self._times_s[0] if self._times_s else 0

    @property
    def has_two_keyframes(self) -> bool:
        return len(self._keyframes_s) > 1

    @property
    def is_complete(self) -> bool:
        return self._length_s >= (SHORTEST_S if self.has_two_keyframes else LONGEST_S)

    @property
    def fps(self) -> float:
        settled_s = [each for each in self._times_s if each - self._times_s[0] > BURST_S]
        times_s = settled_s if len(set(settled_s)) > 1 else self._times_s
        return (len(times_s) - 1) / (times_s[-1] - times_s[0])

    @property
    def keyframe_interval_s(self) -> float:
        """Until two keyframes have come, this is only the least that it can be."""
        if not self.has_two_keyframes:
            return self._length_s
        return (self._keyframes_s[-1] - self._keyframes_s[0]) / (len(self._keyframes_s) - 1)

    @property
    def encoding(self) -> Encoding:
        return Encoding(self.codec, self._has_b_frames, self.keyframe_interval_s)

    @property
    def rate_cure(self) -> str | None:
        if MIN_FPS <= self.fps <= MAX_FPS:
            return None
        cost = "Passers may be missed" if self.fps < MIN_FPS else "So many frames only cost time"
        return f"{cost}. Set the camera to 10 to 15 frames a second."

    @property
    def keyframe_cure(self) -> str | None:
        if self.keyframe_interval_s <= MAX_KEYFRAME_S:
            return None
        return (
            "After each reconnection it is blind until the next keyframe. "
            "Set the camera to a keyframe every 2 s, and turn off smart codecs."
        )
