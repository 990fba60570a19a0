"""A recording through the pipeline. No sampled frame is dropped, so a scan is repeatable."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from events.schema import FaceEvent
from stream.camera_analysis import CameraAnalysis
from stream.capture.frame import Frame
from stream.capture.sampling import Sampler
from stream.capture.source import Source, SourceError
from stream.decide.passages import Decision, PassageDecider, TrackEnd
from stream.pipeline import Pipeline


@dataclass(frozen=True)
class Step:
    """One frame, and what was decided at it."""

    picture: Frame
    judge: PassageDecider
    events: list[FaceEvent]
    endings: list[TrackEnd]


def start_of(source: Source, path: Path) -> float:
    """When a recording began, as Unix time: by its own metadata, or else by the file's."""
    if created := source.created:
        return created.timestamp()
    return path.stat().st_mtime - (source.duration_s or 0)


def scan(
    pipeline: Pipeline,
    watch: CameraAnalysis,
    source: Source,
    start_s: float,
    *,
    every_frame: bool = False,
) -> Iterator[Step]:
    """A step for each sampled frame, or for `every_frame`. The last one is given twice."""
    camera, sampler = watch.camera, Sampler()

    def step(picture: Frame, verdicts: list[Decision], endings: list[TrackEnd]) -> Step:
        events = [
            pipeline.event(camera, verdict).model_copy(
                update={"offset_s": round(verdict.view.time_s, 3)}
            )
            for verdict in verdicts
        ]
        return Step(picture, watch.judge, events, endings)

    picture = failure = None
    try:
        for position_s, frame in source.timed_frames():
            sampled = sampler.due(position_s)
            if sampled or every_frame:
                picture = source.picture(frame, position_s, start_s + position_s)
            if sampled and picture:
                [analysis] = pipeline.analyse([(watch, picture)])
                sampler.eager = watch.eager
                yield step(picture, analysis.verdicts, analysis.endings)
            elif every_frame and picture:
                yield step(picture, [], [])
    except SourceError as error:
        failure = error
    if picture is None:
        raise failure or SourceError("it has no frame that can be decoded")
    if position_s == 0:
        raise failure or SourceError("it is a single picture, and a name takes several frames")
    yield step(picture, *watch.finish())
    if failure:
        raise failure


def explanation(ending: TrackEnd) -> str:
    ballot = ending.ballot
    parts = [
        f"track {ballot.track_number}, {ballot.first_s:.1f}-{ballot.last_s:.1f} s: {ending.outcome}"
    ]
    if ballot.views:
        best = max(ballot.views, key=lambda view: view.match.score)
        votes = sum(ballot.vote(view) is not None for view in ballot.views)
        parts.append(f"views {len(ballot.views)}, votes {votes} ({ballot.scene.votes} needed)")
        if best.match.person_id:
            parts.append(
                f"best {best.match.person_id} at {best.match.score:.2f} "
                f"(threshold {best.threshold:.2f}, lead {best.match.lead:.2f}, "
                f"{best.width_px:.0f} px)"
            )
    if ballot.flaws:
        counts = (f"{n} {flaw.replace('_', ' ')}" for flaw, n in ballot.flaws.most_common())
        parts.append(f"frames passed over: {', '.join(counts)}")
    return "; ".join(parts)
