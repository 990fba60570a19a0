"""Decodes no more of a stream than its sampled frames need."""

from dataclasses import dataclass

import av

from stream.capture.sampling import Sampler
from stream.capture.source import Packet, Source
from stream.metrics import CameraMetrics


@dataclass(frozen=True)
class Sample:
    """A frame to analyse, with the time of the packet that completed it."""

    av_frame: av.VideoFrame
    time_s: float
    is_repeat: bool = False
    """It was decoded earlier, and nothing has moved in the picture since."""


class SampledDecoder:
    """Puts packets aside until a frame is sampled.

    Those between the last sampled frame and a keyframe are thus never decoded.
    """

    def __init__(self, source: Source, sampler: Sampler, metrics: CameraMetrics) -> None:
        self._source = source
        self._sampler = sampler
        self._metrics = metrics
        self._pending: list[Packet] = []
        self.last: Sample | None = None

    def put(self, packet: Packet, time_s: float) -> Sample | None:
        """Takes the next packet. The empty one that ends a stream is always sampled."""
        if time_s >= self._sampler.due_s or not packet.size:
            return self.sample(packet, time_s)
        self.pass_over(packet)
        return None

    def sample(self, packet: Packet, time_s: float) -> Sample | None:
        """Takes the next packet, and gives its frame if it can be decoded."""
        self._sampler.keep(time_s)
        self.pass_over(packet)
        *earlier, sampled = self._pending
        self._pending = []
        newest = None
        with self._metrics.decoding.time():
            for each in (*earlier, sampled):
                for av_frame in self._source.decode(each, is_wanted=each is sampled):
                    newest = av_frame
                    self._metrics.decoded.inc()
        if newest is None:
            return None
        self.last = Sample(newest, time_s)
        return self.last

    def pass_over(self, packet: Packet) -> None:
        """Takes the next packet, whose own frame is not wanted."""
        if self._source.is_restart_point(packet):
            self._pending = []
        self._pending.append(packet)

    def forget(self) -> None:
        """Drops what has been put aside, since later packets are lost."""
        self._pending, self.last = [], None
