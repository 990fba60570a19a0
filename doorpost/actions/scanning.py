"""Setting up the scan of a recording. `backfill` adds its events to the record."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from common.errors import UsageError
from doorpost.installation import Installation
from doorpost.settings import Settings, suggestion
from gallery.people import DEFAULT_SITE
from stream.address import Address
from stream.camera_analysis import CameraAnalysis
from stream.cameras import Camera
from stream.capture.source import Source
from stream.capture.timeline import DEFAULT_FPS
from stream.metrics import Metrics
from stream.pipeline import Pipeline
from stream.scenes import DEFAULT_SCENE, NORMAL_INTERVAL_S
from stream.skip_reasons import SKIP_CURES

NO_EVENTS = (
    "No face gave an event. If the picture is on its side, give --camera with a camera that has "
    "a `rotation`."
)


def camera_for(
    settings: Settings, video: Path, name: str | None, scene: str | None, *, is_recorded: bool
) -> Camera:
    """The recording as a camera: the configured one of that name, or else a plain one.

    One that `is_recorded` never rests, since damage must not pass unseen and count as coverage.
    """
    address = Address("file", str(video), f"file:{video}")
    if name is None:
        site, chosen = settings.site(DEFAULT_SITE), settings.scene(scene or DEFAULT_SCENE)
        return Camera(
            video.stem, address, chosen, timezone=site.timezone, needs_consent=site.require_consent
        )
    if name not in settings.cameras:
        raise UsageError(f"There is no camera {name!r}. {suggestion(name, settings.cameras)}")
    configured = settings.camera(name, settings.cameras[name].with_url("video"))
    chosen = settings.scene(scene) if scene else configured.scene
    chosen = replace(chosen, rest=False) if is_recorded else chosen
    return replace(configured, address=address, scene=chosen)


def prepare(
    host: Installation, camera: Camera, *, is_configured: bool
) -> tuple[Pipeline, CameraAnalysis]:
    """Loads the model and the site's gallery, so that the scan itself needs no store.

    A configured camera also gets the threshold that it has learnt while live.
    """
    pipeline = host.pipeline(host.engine(), {camera.site}, Metrics())
    pipeline.gallery.sync()
    analysis = pipeline.new_analysis(camera)
    if is_configured:
        analysis.impostor_scores.sync(host.redis)
    return pipeline, analysis


def check_rate(source: Source, *, is_recorded: bool) -> str | None:
    """A warning about the recording's frame rate. Guessed times are never recorded."""
    fps = source.stated_fps
    if fps is None and not source.has_timestamps:
        lack = "The file has neither timestamps nor a frame rate"
        if is_recorded:
            raise UsageError(f"{lack}, so its times are unknown. Give the rate with --fps.")
        return f"{lack}, so times assume {DEFAULT_FPS} frames a second. Give the rate with --fps."
    if fps and fps < 1 / NORMAL_INTERVAL_S:
        return (
            f"Its frame rate is only {fps:.2g} a second. A name takes several frames, so passers "
            "may be missed or unknown."
        )
    return None


def advice(skipped: Counter[str], *, has_events: bool) -> list[str]:
    """Why faces gave no event, from the count for each reason."""
    lines = [
        f"Faces skipped as {reason.replace('_', ' ')}: {count}. {SKIP_CURES[reason]}"
        for reason, count in skipped.most_common()
    ]
    return lines if has_events else [*lines, NO_EVENTS]
