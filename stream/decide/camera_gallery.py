"""The gallery as one camera may use it at one moment."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from engine.arrays import Floats
from gallery.search.camera_replica import CameraReplica
from gallery.search.index import Match
from gallery.thresholds import SiteShift
from stream.cameras import Camera
from stream.decide.liveness import Liveness


@dataclass(frozen=True)
class CameraGallery:
    """The people of the camera's site whose validity and consent allow recognition then."""

    gallery: CameraReplica
    camera: Camera
    captured_s: float
    likely_s: float | None = None
    """Our own count of the time, set only while the host's clock is in doubt. Either time may then
    be the true one, so a person who is valid at either is recognised."""

    @property
    def templates(self) -> int:
        return len(self.gallery.index(self.camera.site))

    @property
    def shift(self) -> SiteShift:
        return self.gallery.calibration(self.camera.site).shift

    def match(self, vector: Floats) -> Match:
        """The best match, or an empty one if that person may not be recognised.

        To fall back on the runner-up would give their face the name of a look-alike.
        """
        match = self.gallery.match(self.camera.site, vector)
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

    def access_fields(
        self, person_id: str | None, liveness: Liveness, stale: bool
    ) -> dict[str, Any]:
        """The event's `access` and `access_reason`. A camera without access rules has neither."""
        if not self.camera.access:
            return {}
        if stale:
            return {"access_reason": "withheld: the gallery is out of date"}
        if self.likely_s is not None:
            return {"access_reason": "withheld: the clock is in doubt"}
        allowed, reason = False, "not recognised"
        if liveness is Liveness.SPOOF:
            reason = "judged to be a picture"
        elif person_id:
            local = datetime.fromtimestamp(self.captured_s, self.camera.timezone)
            allowed, reason = self.gallery.permit(person_id).access(self.camera.access, local)
        if allowed and self.camera.scene.liveness and liveness is not Liveness.LIVE:
            allowed, reason = False, "liveness cannot be judged in a picture without colour"
        return {"access": "allowed" if allowed else "denied", "access_reason": reason}
