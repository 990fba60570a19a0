"""`doorpost scan`."""

from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from common.errors import ServiceError, UsageError
from doorpost.cli.terminal import actor, note, opened, progress_bar
from doorpost.cli.times import parse_time

if TYPE_CHECKING:
    from doorpost.settings import Settings
    from stream.cameras import Camera


def scan(
    video: Annotated[Path, typer.Argument(help="A recording.")],
    scene: Annotated[str | None, typer.Option(help="attendance, access, or your own.")] = None,
    camera: Annotated[
        str | None, typer.Option(help="Use this camera's site, scene, zone and rotation.")
    ] = None,
    annotate: Annotated[
        Path | None, typer.Option(help="Write an MP4 with boxes and names.", dir_okay=False)
    ] = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Tell on stderr why each track ended as it did.")
    ] = False,
    start: Annotated[
        str | None, typer.Option(help="When the recording began. Default: by the file.")
    ] = None,
    record: Annotated[
        bool, typer.Option("--record", help="Fill an outage: needs --camera and --start.")
    ] = False,
) -> None:
    """Print a recording's events as JSON Lines. Nothing is published."""
    from doorpost.actions.backfill import Backfill
    from stream.capture.source import Source, SourceError
    from stream.metrics import Metrics
    from stream.offline import scan as scanning
    from stream.offline.annotation import AnnotatedVideo
    from stream.pipeline import Pipeline

    if ":/" in str(video) and not video.exists():
        raise UsageError("`scan` takes a file. For a camera's URL, use `doorpost run`.")
    if not video.is_file():
        raise UsageError(f"{video} is not a file.")
    if record and not (camera and start):
        raise UsageError(
            "--record needs --camera and --start, to say where and when this was filmed."
        )
    if annotate and annotate.exists() and annotate.samefile(video):
        raise UsageError("--annotate would overwrite the recording. Name another file.")
    with opened() as host:
        filmed_by = _camera(host.settings, video, camera, scene)
        began = parse_time(start, filmed_by.timezone) if start else None
        engine = host.engine()
        gallery = host.replica(engine, {filmed_by.site})
        gallery.sync()
        if not len(gallery.index(filmed_by.site)):
            if record:
                raise ServiceError(f"Nobody is enrolled at the site {filmed_by.site}.")
            note(f"Nobody is enrolled at the site {filmed_by.site}, so every face will be unknown.")
        pipeline = Pipeline(engine, gallery, Metrics())
        analysis = pipeline.new_analysis(filmed_by)
        if camera:
            analysis.impostor_scores.sync(host.redis)

    backfill, failure = Backfill(filmed_by, start or ""), None
    try:
        with Source(filmed_by) as source, ExitStack() as stack:
            bar = stack.enter_context(progress_bar("Scanning, seconds", source.duration_s))
            annotated = annotate and stack.enter_context(
                closing(AnnotatedVideo(annotate, filmed_by.zone))
            )
            start_s = began.timestamp() if began else scanning.start_of(source, video)
            for step in scanning.scan(
                pipeline, analysis, source, start_s, every_frame=bool(annotated)
            ):
                for event in step.events:
                    print(event.model_dump_json(), flush=True)
                for track_end in step.track_ends if explain else ():
                    note(scanning.explanation(track_end))
                backfill.add_frame(step.frame.captured_s, step.events)
                if annotated:
                    annotated.add(step)
                bar.update(bar.task_ids[0], completed=step.frame.time_s)
            if source.damaged_packets:
                raise SourceError(f"{source.damaged_packets} damaged frames were passed over")
    except SourceError as error:
        failure = ServiceError(f"{video}: {error}.")
    if record:
        with opened() as host:
            count = backfill.record(host, actor(), undamaged=failure is None)
        note(f"New events recorded: {count}.")
    if failure:
        raise failure


def _camera(settings: "Settings", video: Path, name: str | None, scene: str | None) -> "Camera":
    from pydantic import SecretStr

    from doorpost.settings import suggestion
    from gallery.people import DEFAULT_SITE
    from stream.address import Address
    from stream.cameras import Camera
    from stream.scenes import DEFAULT_SCENE

    address = Address("file", str(video), f"file:{video}")
    if name is None:
        site, chosen = settings.site(DEFAULT_SITE), settings.scene(scene or DEFAULT_SCENE)
        return Camera(
            video.stem, address, chosen, timezone=site.timezone, needs_consent=site.require_consent
        )
    if name not in settings.cameras:
        raise UsageError(f"There is no camera {name!r}. {suggestion(name, settings.cameras)}")
    # The camera is not contacted, so its password need not be at hand.
    offline = {"url": SecretStr("video"), "password": None, "password_file": None}
    configured = settings.camera(name, settings.cameras[name].model_copy(update=offline))
    return replace(
        configured, address=address, scene=settings.scene(scene) if scene else configured.scene
    )
