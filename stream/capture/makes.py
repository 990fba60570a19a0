"""Where each make of camera serves its main stream. docs/cameras.md has the same table."""

from dataclasses import dataclass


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
