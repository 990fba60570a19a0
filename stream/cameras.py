"""A camera: its `[cameras.NAME]` table, and what that comes to once it is resolved."""

import re
from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal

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


def _ratio(value: object) -> object:
    if isinstance(value, str) and (
        sides := re.fullmatch(r"\s*(\d+)\s*[:/x]\s*([1-9]\d*)\s*", value)
    ):
        return int(sides[1]) / int(sides[2])
    return value


def _fractions(corners: Polygon) -> Polygon:
    if len(corners) < 3 or not all(0 <= value <= 1 for corner in corners for value in corner):
        raise ValueError("needs 3 or more corners, as fractions of the picture from 0 to 1")
    return corners


def _whole(value: object) -> object:
    return int(value) if isinstance(value, str) and value.isdecimal() else value


@dataclass(frozen=True)
class Camera:
    name: str
    address: Address
    scene: Scene
    site: str = DEFAULT_SITE
    direction: Literal["in", "out"] | None = None
    zone: Polygon | None = None
    """Corners as fractions of the upright picture. Faces whose centre is outside are ignored."""
    rotation: int | None = None
    """Degrees clockwise that make the picture upright. None follows the stream's own flag."""
    aspect: float | None = None
    """Width over height as the frame should be shown. None follows the stream's own flag."""
    attendance: bool = True
    entrance: str | None = None
    access: tuple[AccessRule, ...] = ()
    timezone: tzinfo = UTC
    needs_consent: bool = False
    preview: bool = False
    certificate_check: CertificateCheck = field(default_factory=CertificateCheck)

    def as_record(self, first_ms: int, last_ms: int) -> CameraRecord:
        where = self.name, self.site, self.entrance or self.name, self.direction
        return CameraRecord(*where, self.attendance, first_ms, last_ms)

    @cached_property
    def lease(self) -> str:
        """What workers claim. Two hosts may use one name for two cameras, and both must be seen."""
        return f"{self.name}@{self.address.digest}"


class CameraSettings(BaseModel, frozen=True, extra="forbid"):
    url: SecretStr
    username: str | None = None
    password: SecretStr | None = None
    password_file: Path | None = None
    # Like the login, these are each host's own affair. They stay out of the dump whose digest hosts
    # compare, which thus also stays equal to that of a version without them.
    tls_verify: bool | None = Field(None, exclude=True)
    """None is true if one of the next two is set."""
    ca_file: Path | None = Field(None, exclude=True)
    tls_name: str | None = Field(None, min_length=1, exclude=True)
    scene: str = DEFAULT_SCENE
    site: str = Field(DEFAULT_SITE, pattern=SITE_NAME)
    direction: Literal["in", "out"] | None = None
    zone: Annotated[Polygon, AfterValidator(_fractions)] | None = None
    rotation: Annotated[Literal[0, 90, 180, 270], BeforeValidator(_whole)] | None = None
    aspect: Annotated[float, BeforeValidator(_ratio), Field(ge=0.2, le=5)] | None = None
    attendance: bool = True
    entrance: str | None = None
    access: tuple[AccessRule, ...] = ()

    def resolve(self, name: str, scene: Scene) -> Camera:
        """Raises ValueError."""
        if not re.fullmatch(CAMERA_NAME, name):
            raise ValueError(
                "a camera's name is up to 64 letters, digits, spaces, '.', '_' and '-'"
            )
        password = read_secret(self.password, self.password_file)
        address = Address.parse(self.url.get_secret_value(), self.username, password)
        plain = (
            "site",
            "direction",
            "zone",
            "rotation",
            "aspect",
            "attendance",
            "entrance",
            "access",
        )
        fields = {key: getattr(self, key) for key in plain}
        return Camera(
            name, address, scene, certificate_check=self._certificate_check(address), **fields
        )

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
