"""Leaves a camera's video undecoded while nothing moves, and catches up when something does.

A resting camera's packets wait in line for a moment. As often as frames are otherwise sampled, a
cheap sign must show that nothing moves. If it does not, the camera wakes: the line is decoded and
sampled as usual, each frame with its own time. Otherwise the oldest packets leave the line, and are
kept only until a keyframe follows them.
"""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

from stream.cameras import Camera
from stream.capture.decoding import Sample, SampledDecoder
from stream.capture.quiet_signs import QuietBy, QuietSigns, Witness
from stream.capture.sampling import EARLY_S, Sampler
from stream.capture.source import Packet, Source
from stream.metrics import CameraMetrics
from stream.scenes import NORMAL_INTERVAL_S

AWAKE_S = 1
"""How long a camera stays awake before it asks the signs again."""

KEYFRAME_S = 5
"""A keyframe is decoded when the last frame is this old, for what changes too slowly for a sign."""

REPEAT_S = 0.7
"""In between, the last frame is handed on again this often. It keeps the analysis's clock going,
and makes the time count as coverage."""

MAX_KEPT_S = 12
MAX_KEPT_BYTES = 12_000_000
"""Further from a keyframe a camera stays awake, as catching up would take too long."""

RESTLESS_WAKES = 60
"""A picture is restless once it has ended this many rests in a row at once, and shown no face."""


@dataclass(frozen=True)
class Encoding:
    """The settings of a camera that decide whether it can rest."""

    codec: str
    has_b_frames: bool
    keyframe_interval_s: float


class QuietDecoder:
    """Turns one stream's packets into sampled frames. It reads no clock but the packets' times."""

    def __init__(
        self,
        source: Source,
        camera: Camera,
        sampler: Sampler,
        metrics: CameraMetrics,
        substream: Witness | None = None,
    ) -> None:
        self._source = source
        self._may_rest = camera.may_rest
        self._sampler = sampler
        self._decoder = SampledDecoder(source, sampler, metrics)
        self._signs = QuietSigns(source, camera, substream)
        self._line: deque[tuple[Packet, float]] = deque()
        self._unseen: list[Packet] = []
        """The end of the line, which no sign has been asked about."""
        self._look_s = self._handed_on_s = self._awake_until_s = -math.inf
        self._resting_from_s: float | None = None
        self._restart_s: float | None = None
        self._bytes_since_restart = 0
        self._idle_wakes = 0
        self.encoding: Encoding | None = None
        """Known once two keyframes have come, or the second is overdue."""

    @property
    def is_resting(self) -> bool:
        return self._resting_from_s is not None

    @property
    def quiet_by(self) -> QuietBy | None:
        """How it has lately told whether something moves."""
        has_few_keyframes = self.encoding and self.encoding.keyframe_interval_s > MAX_KEPT_S
        return "decoding" if has_few_keyframes or not self._may_rest else self._signs.quiet_by

    @property
    def is_restless(self) -> bool:
        return self._idle_wakes >= RESTLESS_WAKES

    @property
    def due_s(self) -> float:
        """Earlier packets give no frame, so they may wait for a later one."""
        return self._look_s if self.is_resting else self._sampler.due_s

    def put(self, packet: Packet, time_s: float) -> Iterator[Sample]:
        """Takes the next packet. Analyse each frame before asking for the next, since the sampler
        goes by the result."""
        if self._may_rest and packet.size:
            self._note(packet, time_s)
        if not self.is_resting:
            if sample := self._decoder.put(packet, time_s):
                yield sample
                self._rest_if_free(time_s)
            return
        if not packet.size:
            yield from self._look(time_s, lookback_s=0)
            return
        self._line.append((packet, time_s))
        self._unseen.append(packet)
        if time_s >= self._look_s:
            yield from self._look(time_s, self._signs.lookback_s)

    def wake(self, time_s: float) -> Iterator[Sample]:
        """Decodes the packets in line, and stays awake for a while."""
        if self._resting_from_s is not None:
            was_short = time_s - self._resting_from_s < 2 * AWAKE_S
            self._idle_wakes = self._idle_wakes + 1 if was_short else 0
        self._resting_from_s, self._awake_until_s = None, time_s + AWAKE_S
        while self._line:
            if sample := self._decoder.put(*self._line.popleft()):
                yield sample

    def forget(self) -> None:
        """Drops all packets, since the next ones do not follow on from them."""
        self._resting_from_s = None
        self._line.clear()
        self._decoder.forget()

    def _note(self, packet: Packet, time_s: float) -> None:
        self._signs.note(packet)
        self._bytes_since_restart += packet.size
        is_restart = self._source.is_restart_point(packet)
        if self._restart_s is not None and (is_restart or time_s - self._restart_s > MAX_KEPT_S):
            source = self._source
            self.encoding = Encoding(source.codec, source.has_b_frames, time_s - self._restart_s)
        if is_restart or self._restart_s is None:
            self._restart_s, self._bytes_since_restart = time_s, 0

    def _is_free(self, time_s: float) -> bool:
        """Whether nobody needs frames, and the packets that catching up would need can be kept."""
        if self._sampler.is_needed or self._restart_s is None or self._source.has_b_frames:
            return False
        return time_s - self._restart_s <= MAX_KEPT_S and self._bytes_since_restart < MAX_KEPT_BYTES

    def _rest_if_free(self, time_s: float) -> None:
        if self._sampler.is_needed:
            self._awake_until_s, self._idle_wakes = time_s + AWAKE_S, 0
            self._signs.note_face()
        elif time_s >= self._awake_until_s and self._is_free(time_s):
            self._resting_from_s = self._handed_on_s = time_s
            self._start_look(time_s)

    def _start_look(self, time_s: float) -> None:
        self._unseen, self._look_s = [], time_s + NORMAL_INTERVAL_S - EARLY_S

    def _look(self, time_s: float, lookback_s: float) -> Iterator[Sample]:
        last = self._decoder.last
        is_free = last and self._is_free(time_s)
        if not (last and is_free and self._signs.is_quiet(self._unseen, time_s, last.av_frame)):
            yield from self.wake(time_s)
            return
        self._start_look(time_s)
        while self._line and self._line[0][1] <= time_s - lookback_s:
            packet, packet_s = self._line.popleft()
            if packet_s - last.time_s >= KEYFRAME_S and self._source.is_restart_point(packet):
                self._handed_on_s = packet_s
                if last := self._decoder.sample(packet, packet_s):
                    yield last
                if last is None or self._sampler.is_needed:
                    yield from self.wake(time_s)
                    return
                continue
            self._decoder.pass_over(packet)
            if packet_s - self._handed_on_s >= REPEAT_S or not self._line:
                self._handed_on_s = packet_s
                self._sampler.keep(packet_s)
                yield Sample(last.av_frame, packet_s, is_repeat=True)
