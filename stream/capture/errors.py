"""Replaces PyAV's errors, which may hold the password, with a reason and its cure."""

import errno
import socket
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import av

from stream.cameras import Camera
from stream.capture import cures

KNOCK_S = 0.5
NETWORK_CURES: dict[int | None, str] = {
    errno.ECONNREFUSED: cures.PORT_CLOSED,
    errno.ECONNRESET: cures.TURNED_DOWN,
    errno.EHOSTUNREACH: cures.UNREACHABLE,
    errno.ENETUNREACH: cures.UNREACHABLE,
}


class SourceError(Exception):
    """The video cannot be read. The message is safe to show, and `cure` says what to try."""

    def __init__(self, reason: str, cure: str = "") -> None:
        super().__init__(reason)
        self.cure = cure


class LoginRefusedError(SourceError):
    """The device wants a login, or has refused ours."""


def not_opened(error: av.FFmpegError, camera: Camera, *, is_silent: bool) -> SourceError:
    """Our error for a failure to open. Its words are ours or FFmpeg's, never the camera's.

    `is_silent` says that the time was up, which FFmpeg may report as invalid data.
    """
    address, cause = camera.address, str(error.strerror).lower()
    if address.is_local:
        if isinstance(error, av.InvalidDataError | av.EOFError):
            return not_a_video(camera)
        if isinstance(error, FileNotFoundError):
            return SourceError("there is no such file or device", cures.NO_FILE)
        return SourceError(cause, cures.NO_FILE)
    if isinstance(error, av.HTTPUnauthorizedError | av.HTTPForbiddenError):
        if address.credentials:
            return LoginRefusedError("the username or password was refused", cures.LOGIN)
        return LoginRefusedError("it asks for a username and password", cures.LOGIN)
    if is_silent or isinstance(error, av.ExitError | TimeoutError):
        return _silent(camera)
    if error.errno == errno.EIO:
        return _not_connected(camera)
    if isinstance(error, av.HTTPNotFoundError):
        return SourceError("it has no stream at that path", cures.WRONG_PATH)
    if isinstance(error, av.HTTPClientError | av.HTTPServerError):
        return SourceError("it turned the request down", cures.TURNED_DOWN)
    if error.errno in NETWORK_CURES:
        return SourceError(cause, NETWORK_CURES[error.errno])
    return not_a_video(camera)


def not_a_video(camera: Camera) -> SourceError:
    address = camera.address
    if not address.is_local:
        return SourceError("it sent no video that we can read", cures.NOT_A_STREAM)
    if address.kind == "file" and _begins_as_mp4(Path(address.label)):
        return SourceError("it is an MP4 file whose index is missing or damaged", cures.NO_INDEX)
    return SourceError("it is not a video", cures.BAD_FILE)


def _begins_as_mp4(path: Path) -> bool:
    with suppress(OSError):
        if path.is_file():  # a named pipe would block
            with path.open("rb") as file:
                return file.read(8).endswith(b"ftyp")
    return False


def _silent(camera: Camera) -> SourceError:
    """FFmpeg reports a device that is not there just as one that is there and says nothing."""
    host, _, port = camera.address.device.rpartition(":")
    try:
        socket.create_connection((host, int(port)), KNOCK_S).close()
    except (OSError, UnicodeError):
        return SourceError("it does not answer", cures.NO_ANSWER)
    return SourceError("it accepted the connection, but sent nothing", cures.MUTE)


def _not_connected(camera: Camera) -> SourceError:
    """FFmpeg reports an unknown name, and every failure of TLS, as EIO."""
    try:
        socket.getaddrinfo(urlsplit(camera.address.label).hostname, None)
    except (OSError, UnicodeError):
        return SourceError("the network knows no device of that name", cures.UNKNOWN_HOST)
    if not camera.address.has_tls:
        return SourceError("it hung up before it sent any video", cures.NOT_A_STREAM)
    if camera.certificate_check.ca_file:
        return SourceError("its certificate is not trusted, or TLS failed", cures.CERTIFICATE)
    return SourceError("TLS failed", cures.TLS_PORT)


def why_broken_off(error: av.FFmpegError) -> str:
    if isinstance(error, av.ExitError | TimeoutError):
        return "it has stopped answering"
    return f"its video broke off: {str(error.strerror).lower()}"
