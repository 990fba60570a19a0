"""The `[engine]` table."""

from typing import Literal

from pydantic import BaseModel, Field


class EngineSettings(BaseModel, frozen=True, extra="forbid"):
    device: Literal["auto", "cpu", "cuda"] = "auto"
    threads: int = Field(1, ge=1, le=256)
    """For each network. More shorten one face's wait and carry fewer cameras a core."""
