"""A camera's settings: the `[cameras.NAME]` table, and the checked `Camera` made from it."""

import re
from dataclasses import dataclass, field, replace
from datetime import UTC, tzinfo
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import unquote

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, SecretStr

from common.secret_files import read_secret
from events.cameras import CameraRecord
from gallery.access import AccessRule
from gallery.people import DEFAULT_SITE, SITE_NAME
from stream.address import Address
from stream.certificates import CertificateCheck
from stream.scenes import DEFAULT_SCENE, Scene

CAMERA_NAME = r"^[\w][\w .-]{0,63}$"

Polygon = tuple[tuple[float, float], ...]

OTHER_LOGIN = "the substream gets the camera's login, so leave out its own"


def _ratio_from_text(value: object) -> object:
    if isinstance(value, str) and (
        sides := re.fullmatch(r"\s*(\d+)\s*[:/x]\s*([1-9]\d*)\s*", value)
    ):
        return int(sides[1]) / int(sides[2])
    return value


def _checked_zone(corners: Polygon) -> Polygon:
    if len(corners) < 3 or not all(0 <= value <= 1 for corner in corners for value in corner):
        raise ValueError("needs 3 or more corners, as fractions of the picture from 0 to 1")
    return corners


def _int_from_text(value: object) -> object:
    return int(value) if isinstance(value, str) and value.isdecimal() else value


@dataclass(frozen=True)
class Camera:
    """A camera with its address parsed and its scene looked up."""

    name: str
    address: Address
    scene: Scene
    site: str = DEFAULT_SITE
    direction: Literal["in", "out"] | None = None
    zone: Polygon | None = None
    """Corners as fractions of the upright frame. Faces whose centre is outside are ignored."""
    rotation: int | None = None
    """Degrees clockwise that make the frame upright. None follows the stream's own flag."""
    aspect: float | None = None
    """Width over height as the frame should be shown. None follows the stream's own flag."""
    attendance: bool = True
    entrance: str | None = None
    access: tuple[AccessRule, ...] = ()
    timezone: tzinfo = UTC
    needs_consent: bool = False
    preview: bool = False
    certificate_check: CertificateCheck = field(default_factory=CertificateCheck)
    substream: Address | None = None
    """The same camera's small second stream, with the login of `address`."""

    @property
    def may_rest(self) -> bool:
        """Whether its video may stay undecoded while nothing moves. Catching up delays a name."""
        return self.scene.rest and not self.access

    def at(self, address: Address) -> "Camera":
        """The same camera by another of its streams."""
        return replace(self, address=address, substream=None)

    def as_record(self, first_ms: int, last_ms: int) -> CameraRecord:
        """What Redis and SQL keep of the camera, with the times when it was in use."""
        where = self.name, self.site, self.entrance or self.name, self.direction
        return CameraRecord(*where, self.attendance, first_ms, last_ms)

    @cached_property
    def lease(self) -> str:
        """The key by which workers claim the camera.

        It includes the address, because two hosts may give one name to different cameras, and both
        must be watched.
        """
        return f"{self.name}@{self.address.digest}"


class CameraSettings(BaseModel, frozen=True, extra="forbid"):
    """A `[cameras.NAME]` table, as it was written."""

    url: SecretStr
    username: str | None = None
    password: SecretStr | None = None
    password_file: Path | None = None
    # Like the login, the TLS settings may differ between hosts. So they stay out of the dump whose
    # digest hosts compare, which also keeps that digest equal to an older version's without them.
    tls_verify: bool | None = Field(None, exclude=True)
    """If left out, the certificate is checked when `ca_file` or `tls_name` is set."""
    ca_file: Path | None = Field(None, exclude=True)
    tls_name: str | None = Field(None, min_length=1, exclude=True)
    substream: SecretStr | None = Field(None, exclude=True)
    """It changes what a camera costs and not whom it names, so hosts need not agree on it."""
    scene: str = DEFAULT_SCENE
    site: str = Field(DEFAULT_SITE, pattern=SITE_NAME)
    direction: Literal["in", "out"] | None = None
    zone: Annotated[Polygon, AfterValidator(_checked_zone)] | None = None
    rotation: Annotated[Literal[0, 90, 180, 270], BeforeValidator(_int_from_text)] | None = None
    aspect: Annotated[float, BeforeValidator(_ratio_from_text), Field(ge=0.2, le=5)] | None = None
    attendance: bool = True
    entrance: str | None = None
    access: tuple[AccessRule, ...] = ()

    @property
    def urls(self) -> dict[str, str]:
        """Each URL that is set, by its key. Any of them may hold a login or another secret."""
        urls = {"url": self.url} | ({"substream": self.substream} if self.substream else {})
        return {key: url.get_secret_value() for key, url in urls.items()}

    def with_url(self, url: str) -> Self:
        """The same camera at another address. Its login stays only where that has a use for it.

        The substream goes, since it may not show what the new address does.
        """
        update: dict[str, object] = {"url": SecretStr(url), "substream": None}
        address = Address.parse(url)
        if address.is_local or address.login:
            update |= dict.fromkeys(("username", "password", "password_file"))
        return self.model_copy(update=update)

    def resolve(self, name: str, scene: Scene) -> Camera:
        """Reads the password and checks the table. Raises ValueError."""
        if not re.fullmatch(CAMERA_NAME, name):
            raise ValueError(
                "a camera's name is up to 64 letters, digits, spaces, '.', '_' and '-'"
            )
        password = read_secret(self.password, self.password_file)
        address = Address.parse(self.url.get_secret_value(), self.username, password)
        certificate_check = self._certificate_check(address)
        return Camera(
            name,
            address,
            scene,
            site=self.site,
            direction=self.direction,
            zone=self.zone,
            rotation=self.rotation,
            aspect=self.aspect,
            attendance=self.attendance,
            entrance=self.entrance,
            access=self.access,
            certificate_check=certificate_check,
            substream=self._substream(address, certificate_check),
        )

    def _substream(self, main: Address, check: CertificateCheck) -> Address | None:
        if not self.substream:
            return None
        if main.is_local:
            raise ValueError("only a network camera has a substream")
        username, _, password = map(unquote, (main.login or "").partition(":"))
        try:
            as_typed = Address.parse(url := self.substream.get_secret_value())
            small = Address.parse(url, username, password or None)
        except ValueError as error:
            raise ValueError(f"substream: {error}") from None
        if small.is_local:
            raise ValueError("the substream must be a URL, such as rtsp://...")
        if as_typed.login not in (None, small.login):
            raise ValueError(OTHER_LOGIN)
        if main.login and small.host != main.host:
            raise ValueError(
                "the substream gets the camera's login, so it must be at the same host"
            )
        if small.target == main.target:
            raise ValueError("the substream is the main stream again; give the camera's small one")
        if check.ca_file and not small.has_tls:
            raise ValueError("the certificate is checked, so the substream needs TLS as well")
        return small

    def _certificate_check(self, address: Address) -> CertificateCheck:
        if address.is_local or not (self.tls_verify or self.ca_file or self.tls_name):
            return CertificateCheck()
        if self.tls_verify is False:
            raise ValueError("ca_file and tls_name mean nothing with tls_verify = false")
        if not address.has_tls:
            raise ValueError("only a URL with rtsps:// or https:// has a certificate to check")
        return CertificateCheck.checking(self.ca_file, self.tls_name)

    def as_record(self, name: str) -> CameraRecord:
        return CameraRecord(
            name, self.site, self.entrance or name, self.direction, self.attendance, 0, 0
        )
