"""The `[webhooks.NAME]` and `[mqtt]` tables."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AnyHttpUrl, BaseModel, Field, Secret, SecretStr, model_validator

from events.schema import ATTENDANCE, STREAM


class SinkSettings(BaseModel, frozen=True, extra="forbid"):
    """What every kind of sink can set: which events it gets."""

    feed: Literal["events", "attendance"] = "events"
    types: tuple[str, ...] | None = None
    """The types of event to send. None sends all of them."""

    @property
    def stream(self) -> str:
        return STREAM if self.feed == "events" else ATTENDANCE


class WebhookSettings(SinkSettings, frozen=True):
    """One `[webhooks.NAME]` table."""

    url: Secret[AnyHttpUrl]
    secret: SecretStr | None = None
    secret_file: Path | None = None

    @model_validator(mode="after")
    def _is_signed(self) -> Self:
        if (self.secret is None) == (self.secret_file is None):
            raise ValueError("set secret or secret_file; `openssl rand -base64 32` makes one")
        return self


class MqttSettings(SinkSettings, frozen=True):
    """The `[mqtt]` table."""

    host: str
    port: int | None = Field(None, ge=1, le=65535)
    tls: bool = False
    ca_file: Path | None = None
    username: str | None = None
    password: SecretStr | None = None
    password_file: Path | None = None
    prefix: Annotated[str, Field(pattern=r"^[^#+$][^#+]*$")] = "doorpost"
    home_assistant: bool = False
    discovery_prefix: Annotated[str, Field(pattern=r"^[^#+]+$")] = "homeassistant"
