"""`doorpost scan`."""

import math
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated

import typer

from common.errors import ServiceError, UsageError
from doorpost.cli.terminal import actor, note, opened, progress_bar
from doorpost.cli.times import parse_time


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
    fps: Annotated[
        float | None,
        typer.Option(
            help="Frames a second, if the file has no rate or a wrong one.", min=0.01, max=240
        ),
    ] = None,
    record: Annotated[
        bool,
        typer.Option("--record", help="Fill an outage, and learn: needs --camera and --start."),
    ] = False,
) -> None:
    """Print a recording's events as JSON Lines. Nothing is published."""
    from doorpost.actions import scanning
    from doorpost.actions.backfill import Backfill
    from stream.capture.errors import SourceError
    from stream.capture.source import Source
    from stream.offline import scan as offline
    from stream.offline.annotation import AnnotatedVideo

    if ":/" in str(video) and not video.exists():
        raise UsageError("`scan` takes a file. For a camera's URL, use `doorpost run`.")
    if not video.is_file():
        raise UsageError(f"{video} is not a file.")
    if fps and math.isnan(fps):
        raise UsageError("--fps takes a number.")
    if record and not (camera and start):
        raise UsageError(
            "--record needs --camera and --start, to say where and when this was filmed."
        )
    if annotate and annotate.exists() and annotate.samefile(video):
        raise UsageError("--annotate would overwrite the recording. Name another file.")
    with opened() as host:
        filmed_by = scanning.camera_for(host.settings, video, camera, scene, is_recorded=record)
        began = parse_time(start, filmed_by.timezone) if start else None
        backfill = Backfill(host, filmed_by, start) if record and start else None
        pipeline, analysis = scanning.prepare(host, filmed_by, is_configured=camera is not None)
    if not len(pipeline.gallery.index(filmed_by.site)):
        note(f"Nobody is enrolled at the site {filmed_by.site}, so every face will be unknown.")

    failure, has_events = None, False
    skipped: Counter[str] = Counter()
    try:
        with Source(filmed_by, fps=fps) as source, ExitStack() as stack:
            if warning := scanning.check_rate(source, is_recorded=record):
                note(warning)
            bar = stack.enter_context(progress_bar("Scanning, seconds", source.duration_s))
            annotated = annotate and stack.enter_context(
                closing(AnnotatedVideo(annotate, filmed_by.zone))
            )
            start_s = began.timestamp() if began else offline.start_of(source, video)
            copy = stack.enter_context(Source(filmed_by, fps=fps)) if annotated else None
            for step in offline.scan(pipeline, analysis, source, start_s, copy=copy):
                for event in step.events:
                    print(event.model_dump_json(), flush=True)
                has_events |= bool(step.events)
                skipped.update(each.skipped for each in step.track_ends if each.skipped)
                for track_end in step.track_ends if explain else ():
                    note(offline.explanation(track_end))
                if backfill:
                    backfill.add(step)
                if annotated:
                    annotated.add(step)
                bar.update(bar.task_ids[0], completed=step.frame.time_s)
            for line in scanning.advice(skipped, has_events=has_events):
                note(line)
            if source.damaged_packets:
                raise SourceError(f"{source.damaged_packets} damaged frames were passed over")
    except SourceError as error:
        failure = ServiceError(f"{video}: {error}. {error.cure}".strip())
    if backfill:
        with opened() as host:
            count = backfill.record(host, actor(), undamaged=failure is None)
        note(f"New events recorded: {count}.")
    if failure:
        raise failure
