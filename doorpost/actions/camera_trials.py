"""Finds a camera's streams, and tries one before it is saved. No frame is stored."""

import base64
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urlsplit

from common.errors import ServiceError, UsageError
from doorpost.actions.camera_settings import camera_table
from doorpost.installation import Installation
from stream.address import Address
from stream.cameras import Camera
from stream.capture import cures, onvif
from stream.capture.errors import LoginRefusedError, SourceError
from stream.capture.frame import Frame
from stream.capture.login_throttle import TooSoonError, one_attempt
from stream.capture.makes import MAKES, usual_substream
from stream.capture.onvif import Stream, TypedHost
from stream.capture.survey import Survey, open_once

MAX_AT_ONCE = 4
LONGEST_S = 300
PICTURE_EVERY_S = 0.2
WEB_PORTS = (*onvif.USUAL_PORTS, 443, 8080, 8443)

_slots = threading.BoundedSemaphore(MAX_AT_ONCE)


@dataclass(frozen=True)
class Fault:
    reason: str
    cure: str
    is_about_login: bool = False

    @classmethod
    def of(cls, error: SourceError) -> "Fault":
        return cls(str(error), error.cure, isinstance(error, LoginRefusedError | TooSoonError))


@dataclass(frozen=True)
class FoundStreams:
    """The streams that the device has listed, or else the fault; and each make's usual stream."""

    streams: list[Stream]
    makes: list[Stream]
    fault: Fault | None = None


@dataclass(frozen=True)
class Sight:
    """One moment of a camera on trial."""

    jpeg: str | None
    """In base64, and not turned. None where previews are switched off."""
    size_wh: tuple[int, int]
    flagged_rotation: int
    codec: str
    fps: float
    keyframe_interval_s: float
    has_two_keyframes: bool
    is_measured: bool
    warnings: list[str]
    usual_substream: str | None
    """Where a camera with such an address usually has its substream. It has not been tried."""


def find_streams(
    host: Installation, actor: str, address: str, username: str, password: str
) -> FoundStreams:
    """Asks only the one device at that address."""
    try:
        typed = TypedHost.parse(address)
    except ValueError as error:
        raise UsageError(str(error)) from None
    guarded = _guarded_addresses(host, typed, username, password)
    device = None
    with _slot():
        host.audit(actor, "asked a camera for its streams", None, typed.name)
        streams, fault = [], None
        try:
            device = onvif.find_device(typed)
            with ExitStack() as attempts:
                for each in guarded:
                    attempts.enter_context(one_attempt(host.logins_dir, each))
                streams = onvif.list_streams(device, username, password)
        except SourceError as error:
            fault = Fault.of(error)
    # People type the port of the video as readily as that of the camera's web page.
    port = None if device or typed.scheme or typed.port in WEB_PORTS else typed.port
    makes = [Stream(make.name, make.url(typed.name, port), make.note) for make in MAKES]
    return FoundStreams(streams, makes, fault)


def _guarded_addresses(
    host: Installation, typed: TypedHost, username: str, password: str
) -> list[Address]:
    """A device counts refusals on all its ports together, and the throttle counts by port. So
    ONVIF's count at RTSP's usual port, and at those of the cameras that we watch there."""
    labels = [f"rtsp://{typed.name}"]
    for table in host.settings.cameras.values():
        with suppress(ValueError):
            labels.extend(Address.parse(url).label for url in table.urls.values())
    ours = [label for label in labels if urlsplit(label).hostname == typed.name.strip("[]")]
    try:
        addresses = [Address.parse(label, username, password) for label in ours]
    except ValueError as error:
        raise UsageError(f"The login cannot be used: {error}.") from None
    return list({each.device: each for each in addresses}.values())


@contextmanager
def _slot() -> Iterator[None]:
    if not _slots.acquire(blocking=False):
        raise ServiceError(
            f"{MAX_AT_ONCE} cameras are being tried already. Close one, or try again in a moment."
        )
    try:
        yield
    finally:
        _slots.release()


class Trial:
    """Watches one camera on a thread of its own, until it fails, is closed, or LONGEST_S is up."""

    def __init__(
        self, host: Installation, actor: str, name: str | None, value: Any, *, substream: bool
    ) -> None:
        """With the name of a saved camera, `value` may leave out the password that it has."""
        name = name or "new camera"
        camera = host.settings.camera(name, camera_table(host, name, value))
        if substream:
            if camera.substream is None:
                raise UsageError("The camera has no substream to try.")
            camera = camera.at(camera.substream)
        self.fault: Fault | None = None
        self.is_over = False
        self._newest: deque[Sight] = deque(maxlen=1)
        self._closed = threading.Event()
        with ExitStack() as stack:
            stack.enter_context(_slot())
            host.audit(actor, "tried a camera", None, camera.address.label)
            # The browser turns the picture, so that turning needs no new connection.
            arguments = host, replace(camera, rotation=0), stack.pop_all()
            threading.Thread(target=self._run, args=arguments, daemon=True).start()

    def take_newest(self) -> Sight | None:
        return self._newest.pop() if self._newest else None

    def close(self) -> None:
        """Returns at once. A thread that waits on a silent camera ends at its timeout."""
        self._closed.set()

    def _run(self, host: Installation, camera: Camera, slot: ExitStack) -> None:
        try:
            with slot:
                self._watch(host, camera)
        except SourceError as error:
            self.fault = Fault.of(error)
        except Exception as error:  # noqa: BLE001 - its text might hold the password
            self.fault = Fault(f"internal error ({type(error).__name__})", cures.INTERNAL)
        self.is_over = True

    def _watch(self, host: Installation, camera: Camera) -> None:
        until_s = time.monotonic() + LONGEST_S
        with open_once(camera, host.logins_dir) as source:
            survey, shown_s = Survey(source), 0.0
            for frame in survey.frames():
                now_s = time.monotonic()
                if self._closed.is_set() or now_s > until_s:
                    return
                if now_s - shown_s >= PICTURE_EVERY_S:
                    self._newest.append(_sight(camera, survey, frame))
                    shown_s = now_s
            raise source.ended()


def _sight(camera: Camera, survey: Survey, frame: Frame) -> Sight:
    advice = (survey.rate_cure, survey.keyframe_cure) if survey.is_complete else ()
    return Sight(
        jpeg=base64.b64encode(frame.jpeg()).decode() if camera.preview else None,
        size_wh=survey.size_wh,
        flagged_rotation=survey.flagged_rotation,
        codec=survey.codec,
        fps=round(survey.fps, 1),
        keyframe_interval_s=round(survey.keyframe_interval_s, 1),
        has_two_keyframes=survey.has_two_keyframes,
        is_measured=survey.is_complete,
        warnings=[each for each in advice if each],
        usual_substream=usual_substream(camera.address),
    )
