"""The gallery as one camera may use it at one moment."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from engine.arrays import Floats
from gallery.search.index import Match
from gallery.search.replica import Replica
from stream.cameras import Camera


@dataclass(frozen=True)
class CameraGallery:
    gallery: Replica
    camera: Camera
    captured_s: float
    likely_s: float | None = None
    """Our own count of the time, while the clock is in doubt. Then either may be the true one."""

    @property
    def templates(self) -> int:
        return len(self.gallery.index(self.camera.site))

    def match(self, vector: Floats) -> Match:
        """Someone who may not be recognised matches nobody, and so not a look-alike either."""
        match = self.gallery.index(self.camera.site).match(vector)
        return match if match.person_id in self else Match(())

    def __contains__(self, person_id: object) -> bool:
        if not isinstance(person_id, str) or person_id not in self.gallery.index(self.camera.site):
            return False
        permit, camera = self.gallery.permit(person_id), self.camera
        return any(
            permit.admits(
                datetime.fromtimestamp(time_s, camera.timezone).date(), camera.needs_consent
            )
            for time_s in (self.captured_s, self.likely_s)
            if time_s is not None
        )

    def access_fields(self, person_id: str | None, stale: bool) -> dict[str, Any]:
        """The event's fields."""
        if not self.camera.access:
            return {}
        if stale:
            return {"access_reason": "withheld: the gallery is out of date"}
        if self.likely_s is not None:
            return {"access_reason": "withheld: the clock is in doubt"}
        allowed, reason = False, "not recognised"
        if person_id:
            allowed, reason = self.gallery.permit(person_id).access(self.camera.access, self._local)
        return {"access": "allowed" if allowed else "denied", "access_reason": reason}

    @property
    def _local(self) -> datetime:
        return datetime.fromtimestamp(self.captured_s, self.camera.timezone)
