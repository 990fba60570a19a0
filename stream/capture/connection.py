"""Receives the packets of one video, with as many requests as its camera needs."""

import errno
import time
from collections import deque
from collections.abc import Iterator, Sequence

import av
from av.codec.hwaccel import HWAccel

from stream.cameras import Camera
from stream.capture import cures
from stream.capture.errors import SourceError, why_broken_off
from stream.capture.opening import Timeouts, Way, open_video
from stream.capture.timeline import Packet

JPEG_FORMATS = ("mpjpeg", "mjpeg", "jpeg_pipe")
POLL_S = 0.1
"""A camera that gives one picture for each request is asked this often, at most."""


class Connection:
    """Only the thread that reads it may close it: doing so from another one crashes FFmpeg."""

    def __init__(self, camera: Camera, timeouts: Timeouts, hwaccel: HWAccel | None) -> None:
        self._camera = camera
        self._timeouts = timeouts
        self._opened_s = time.monotonic()
        self._has_sent = False
        self.opened = open_video(camera, timeouts, hwaccel)

    def close(self) -> None:
        self.opened.container.close()

    def packets(self) -> Iterator[Packet]:
        """Yields packets until the stream ends. A killed server also looks like a normal end."""
        kind, format_name = self._camera.address.kind, self.opened.container.format.name
        failure = None
        try:
            is_jpeg = kind == "http" and format_name in JPEG_FORMATS
            yield from self._pictures() if is_jpeg else self._demux()
        except av.FFmpegError as error:
            failure = self._broken_off(error)
        # Raised outside `except`, so that no traceback shows the original with its password.
        if failure:
            raise failure

    @property
    def cure_for_stop(self) -> str:
        return cures.STOPPED if self._has_sent else cures.TURNED_DOWN

    def _demux(self) -> Iterator[Packet]:
        live = self._camera.address.kind != "file"
        recent: deque[tuple[float, float]] = deque(maxlen=3)
        for packet in self.opened.container.demux(self.opened.stream):
            self._has_sent |= packet.size > 0
            if packet.pts is not None and packet.time_base:
                recent.append((time.monotonic(), float(packet.pts * packet.time_base)))
            if live and (held_s := _held_up_s(recent)) > self._timeouts.held_s:
                raise SourceError(f"its video was held up for {held_s:.0f} s", cures.HELD_UP)
            yield packet

    def _pictures(self) -> Iterator[Packet]:
        """JPEG over HTTP. A reply with only one picture is asked for again.

        That picture counts only if it differs from the one before. So a still picture never
        passes for a camera that is watching, and the very first is only there to compare with.
        """
        last, changed_s = b"", time.monotonic()
        while True:
            count, is_garbled = 0, False
            try:
                for count, packet in enumerate((p for p in self._demux() if p.size), 1):
                    before, last = last, bytes(packet) if count == 1 else last
                    if count > 1 or before not in (b"", last):
                        changed_s = time.monotonic()
                        yield packet
            except av.InvalidDataError:
                is_garbled = self.opened.way is Way.USUAL
            except av.FFmpegError as error:
                # This is how a reply ends that did not state its length.
                if error.errno != errno.EIO:
                    raise
            if count != 1 and not is_garbled:
                return
            if time.monotonic() - changed_s > self._timeouts.open_s:
                raise SourceError("it sends the same still picture every time", cures.STILL)
            self._ask_again()

    def _ask_again(self) -> None:
        self.close()  # first, since a small camera serves one client at a time
        time.sleep(max(self._opened_s + POLL_S - time.monotonic(), 0))
        self._opened_s = time.monotonic()
        self.opened = open_video(self._camera, self._timeouts, way=Way.BARE_JPEG)

    def _broken_off(self, error: av.FFmpegError) -> SourceError:
        if self._camera.address.kind == "file":
            return SourceError(why_broken_off(error), cures.BAD_FILE)
        if self._has_sent or not isinstance(error, av.ExitError | TimeoutError):
            return SourceError(why_broken_off(error), self.cure_for_stop)
        if self.opened.way is Way.UDP:
            return SourceError("it sends only by UDP, and nothing arrived", cures.NO_UDP)
        return SourceError("it agreed to send video, but sent nothing", cures.MUTE)


def _held_up_s(recent: Sequence[tuple[float, float]]) -> float:
    """How much of a pause between packets the camera's timestamps do not account for.

    `recent` holds the arrival and timestamp of three packets. Two would not do, since FFmpeg hands
    over the last frame before a pause only when the next one begins.
    """
    if len(recent) < 3:
        return 0
    (before_s, stamp_before_s), (after_s, _), (_, stamp_after_s) = recent
    return after_s - before_s - max(stamp_after_s - stamp_before_s, 0)
