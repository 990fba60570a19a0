"""Where each make of camera serves its streams. docs/cameras.md has the table of main ones."""

import re
from dataclasses import dataclass

from stream.address import Address


@dataclass(frozen=True)
class Make:
    name: str
    path: str
    note: str = ""
    scheme: str = "rtsp"
    port: int = 554

    def url(self, host: str, port: int | None = None) -> str:
        return f"{self.scheme}://{host}:{port or self.port}{self.path}"


MAKES = (
    Make("Hikvision, Annke", "/Streaming/Channels/101", "On a recorder, 201 is the second camera."),
    Make(
        "Dahua, Amcrest",
        "/cam/realmonitor?channel=1&subtype=0",
        "On a recorder, channel=2 is the second camera.",
    ),
    Make("Axis", "/axis-media/media.amp"),
    Make("Reolink", "/Preview_01_main", "If that fails, try /h264Preview_01_main."),
    Make("TP-Link Tapo, VIGI", "/stream1"),
    Make("Uniview", "/unicast/c1/s0/live"),
    Make(
        "UniFi Protect",
        "/TOKEN",
        "Copy the address from Protect, without ?enableSrtp.",
        "rtsps",
        7441,
    ),
)

SUBSTREAM_PATHS = {
    r"((?:/ISAPI)?/Streaming/Channels/\d{1,3})01/?": r"\g<1>02",
    r"(/cam/realmonitor\?channel=\d{1,3}&subtype=)0": r"\g<1>1",
    r"(/(?:h264)?Preview_\d\d)_main": r"\1_sub",
    r"/stream1": "/stream2",
    r"(/unicast/c\d{1,3})/s0/live": r"\1/s1/live",
}
"""From a main stream's path to that of the same channel's substream. Each matches a whole path, so
that no secret in one is carried over."""


def usual_substream(main: Address) -> str | None:
    """Where a camera with such an address usually has its substream. The URL holds no login."""
    path = re.sub(r"^\w+://[^/]*", "", main.target)
    for pattern, small in SUBSTREAM_PATHS.items():
        if match := re.fullmatch(pattern, path, re.IGNORECASE):
            return main.label + match.expand(small)
    return None
