"""Asks one host for its streams, by ONVIF."""

import asyncio
import ipaddress
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Self
from urllib.parse import urlsplit
from xml.etree.ElementTree import Element
from xml.sax.saxutils import escape

import httpx2

from stream.address import PORTS, Address
from stream.capture import cures
from stream.capture.errors import LoginRefusedError, SourceError
from stream.capture.soap import BadReplyError, NotAuthorisedError, SoapClient

USUAL_PORTS = (80, 8000, 2020)
"""Most makes, Reolink, and Tapo."""
DEVICE_PATH = "/onvif/device_service"
GREETING_S = 4
LISTING_S = 20
MAX_STREAMS = 64
MIN_SUBSTREAM_PX = 320
"""In a narrower picture, someone far away moves too few pixels."""
STREAM_SETUP = (
    "<trt:StreamSetup><tt:Stream>RTP-Unicast</tt:Stream>"
    "<tt:Transport><tt:Protocol>RTSP</tt:Protocol></tt:Transport></trt:StreamSetup>"
)


@dataclass(frozen=True)
class TypedHost:
    """A device's address as people type it: a name or a number, perhaps with http:// or a port."""

    name: str
    """As it stands in a URL, so an IPv6 address has brackets."""
    port: int | None = None
    scheme: str | None = None

    @classmethod
    def parse(cls, text: str) -> Self:
        """Raises ValueError, which does not repeat the text."""
        text = text.strip().lower()
        with suppress(ValueError):
            text = f"[{ipaddress.IPv6Address(text)}]"
        pattern = r"(?:(https?)://)?([\w-]+(?:\.[\w-]+)*\.?|\[[\da-f:.]+\])(?::(\d{1,5}))?/?"
        if match := re.fullmatch(pattern, text, re.ASCII):
            scheme, name, port = match.groups()
            with suppress(httpx2.InvalidURL, UnicodeError):
                if httpx2.URL(f"http://{name}").host and 0 < int(port or 1) < 2**16:
                    return cls(name, int(port) if port else None, scheme)
        raise ValueError("Give the camera's address, such as 192.168.1.64 or 192.168.1.64:8000.")

    @property
    def origins(self) -> list[str]:
        """Where its ONVIF service may be."""
        scheme = self.scheme or ("https" if self.port == PORTS["https"] else "http")
        usual = USUAL_PORTS if scheme == "http" else (PORTS[scheme],)
        return [f"{scheme}://{self.name}:{port}" for port in ((self.port,) if self.port else usual)]


@dataclass(frozen=True)
class Device:
    """An ONVIF service that has answered."""

    host: TypedHost
    origin: str
    clock_offset_s: float


@dataclass(frozen=True)
class Stream:
    """A stream that a device has, or may have. Its URL holds no login."""

    name: str
    url: str
    note: str = ""
    substream: str | None = None
    """The URL of the smallest stream that the device lists for the same picture."""


@dataclass(frozen=True)
class _Profile:
    stream: Stream
    source: str
    """Which sensor, or which channel of a recorder. Empty if the device does not say."""
    width_px: int


def find_device(host: TypedHost) -> Device:
    """Sends no login. Raises SourceError."""
    for origin in host.origins:
        with suppress(BadReplyError, httpx2.HTTPError, TimeoutError):
            return Device(host, origin, asyncio.run(_clock_offset_s(origin)))
    raise SourceError("nothing there answered with a list of streams", cures.NO_ONVIF)


def list_streams(device: Device, username: str, password: str) -> list[Stream]:
    """Tries the login, so call it under the login throttle. Raises SourceError."""
    client = SoapClient(device.origin, username, password, device.clock_offset_s)
    try:
        return asyncio.run(_streams(client, device.host))
    except NotAuthorisedError:
        reason = "the username or password was refused" if username else "it asks for a login"
        raise LoginRefusedError(reason, cures.ONVIF_LOGIN) from None
    except (BadReplyError, httpx2.HTTPError, TimeoutError):
        raise SourceError("its list of streams cannot be read", cures.NO_ONVIF) from None


async def _clock_offset_s(origin: str) -> float:
    client = SoapClient(origin)
    try:
        async with asyncio.timeout(GREETING_S), client.http:
            reply = await client.call(DEVICE_PATH, "tds:GetSystemDateAndTime")
    except NotAuthorisedError:  # some devices guard even their clock
        return 0
    units = ("Year", "Month", "Day", "Hour", "Minute", "Second")
    parts = "-".join(_text(reply, "UTCDateTime", "*", unit) for unit in units)
    try:
        own_time = datetime.strptime(parts, "%Y-%m-%d-%H-%M-%S").replace(tzinfo=UTC)
    except ValueError:
        return 0
    return (own_time - datetime.now(UTC)).total_seconds()


async def _streams(client: SoapClient, host: TypedHost) -> list[Stream]:
    async with asyncio.timeout(LISTING_S), client.http:
        media = "<tds:Category>Media</tds:Category>"
        capabilities = await client.call(DEVICE_PATH, "tds:GetCapabilities", media)
        path = re.sub(r"^\w+://[^/]*|[?#].*", "", _text(capabilities, "Media", "XAddr"))
        profiles = (await client.call(path, "trt:GetProfiles")).findall("{*}Profiles")
        listed = [await _read(client, path, each, host) for each in profiles[:MAX_STREAMS]]
    if not (usable := [each for each in listed if each]):
        raise BadReplyError
    return [replace(each.stream, substream=_substream(each, usable)) for each in usable]


def _substream(main: _Profile, profiles: list[_Profile]) -> str | None:
    """Only one of the same source will do: another channel's would hide who passes this camera."""
    smaller = [
        each
        for each in profiles
        if main.source
        and each.source == main.source
        and MIN_SUBSTREAM_PX <= each.width_px < main.width_px
        and urlsplit(each.stream.url)[:2] == urlsplit(main.stream.url)[:2]
    ]
    return min(smaller, key=lambda each: each.width_px).stream.url if smaller else None


async def _read(
    client: SoapClient, path: str, profile: Element, host: TypedHost
) -> _Profile | None:
    """None if the profile has no stream that we can use, as a recorder's empty channel."""
    token = f"<trt:ProfileToken>{escape(profile.get('token', ''))}</trt:ProfileToken>"
    try:
        reply = await client.call(path, "trt:GetStreamUri", STREAM_SETUP + token)
        url = _on_host(_text(reply, "MediaUri", "Uri"), host)
    except NotAuthorisedError:
        raise
    except (BadReplyError, ValueError):
        return None
    name = _text(profile, "Name")[:64] or "Stream"
    width, height = (_text(profile, "Resolution", side)[:5] for side in ("Width", "Height"))
    size = " by ".join(filter(None, (width, height)))
    stream = Stream(f"{name}, {size}" if size else name, url)
    source = _text(profile, "VideoSourceConfiguration", "SourceToken")
    return _Profile(stream, source, int(width) if width.isdecimal() else 0)


def _on_host(url: str, host: TypedHost) -> str:
    """The URL at the host that we asked, whichever it names. Raises ValueError if it is unfit.

    A device behind a router names an address that only it can use, and no other host may get the
    password.
    """
    parts = urlsplit(url)
    netloc = f"{host.name}:{parts.port}" if parts.port else host.name
    url = parts._replace(netloc=netloc, fragment="").geturl()
    if parts.scheme not in PORTS or len(url) > 500 or Address.parse(url).credentials:
        raise ValueError("it is no camera's URL, or its path holds a password")
    return url


def _text(element: Element, *names: str) -> str:
    """The text at that path of local names, which may begin at any depth."""
    return (element.findtext(".//" + "/".join(f"{{*}}{name}" for name in names)) or "").strip()
