"""One live camera in a worker: its reader, and its analysis by one model or, briefly, by two."""

import time
from collections import Counter, deque

from events.messages import Message
from stream.cameras import Camera
from stream.capture.reader import Reader, ReaderOptions
from stream.capture.sampling import Sampler
from stream.decide.voting import TrackVotes
from stream.metrics import CameraMetrics
from stream.pipeline import FrameResult, Pipeline
from stream.worker.message_builder import MessageBuilder
from stream.worker.status import CameraStatus

HANDOVER_S = 4
IN_VIEW_S = 1
JUDGED_FRAMES = 20
MAX_LOST = 10
"""If more sampled frames are lost for every JUDGED_FRAMES analysed, passers go unnamed."""


class LiveCamera:
    """Methods that return messages leave it to the caller to send them."""

    def __init__(
        self, camera: Camera, pipeline: Pipeline, metrics: CameraMetrics, options: ReaderOptions
    ) -> None:
        self.camera = camera
        self._metrics = metrics
        self._sampler = Sampler()
        self.reader = Reader(camera, self._sampler, metrics, options)
        self.builder = MessageBuilder(pipeline.new_analysis(camera), pipeline)
        self._retiring: MessageBuilder | None = None
        self._retiring_for: set[TrackVotes] = set()
        self._retiring_by_s = 0.0
        self._sampled: deque[int] = deque(maxlen=JUDGED_FRAMES)
        self._keeping_up = True
        self._analysed_s: deque[float] = deque(maxlen=JUDGED_FRAMES)
        self._faces: Counter[str] = Counter()

    def switch(self, pipeline: Pipeline) -> list[Message]:
        """The old model finishes the votes that it has begun, beside the new one's own.

        They share nothing but frames. Redis merges their events, as it does those of two workers.
        """
        news = self._retire()
        self._retiring, self.builder = (
            self.builder,
            MessageBuilder(pipeline.new_analysis(self.camera), pipeline),
        )
        self._retiring_for = self._retiring.analysis.decider.undecided
        self._retiring_by_s = time.monotonic() + HANDOVER_S
        return news

    def record(self, result: FrameResult) -> list[Message]:
        self._note_losses()
        self._analysed_s.append(result.frame.time_s)
        self._faces.update(each.skipped for each in result.track_ends if each.skipped)
        self._faces.update("recognized" if each.votes else "unknown" for each in result.decisions)
        news = self.builder.record(result, self._keeping_up)
        self._sampler.fast = result.analysis.wants_fast_sampling
        if old := self._retiring:
            [again] = old.pipeline.analyse([(old.analysis, result.frame)])
            news += old.record(again, self._keeping_up)
            self._sampler.fast |= old.analysis.wants_fast_sampling
            open_votes = self._retiring_for & old.analysis.decider.undecided
            if not open_votes or time.monotonic() > self._retiring_by_s:
                news += self._retire()
        self._metrics.analysed.inc()
        self._metrics.frame_age.observe(time.monotonic() - result.frame.time_s)
        return news

    def changes(self) -> list[Message]:
        news = []
        while self.reader.changes:
            state = self.reader.changes.popleft()
            news += [] if state.up else self.finish(handed_over=False)
            news.append(self.builder.change(state))
        return news

    def progress(self) -> list[Message]:
        return self.builder.progress() + (self._retiring.progress() if self._retiring else [])

    def finish(self, *, handed_over: bool) -> list[Message]:
        return self._retire() + _finish(self.builder, handed_over)

    def status(self) -> CameraStatus:
        """Also brings the gauges up to date."""
        camera, state, builder = self.camera, self.reader.state, self.builder
        pipeline, impostor_scores = builder.pipeline, builder.analysis.impostor_scores
        templates = len(pipeline.gallery.index(camera.site))
        curve = pipeline.engine.pack.curve
        threshold = builder.analysis.threshold(templates)
        rise = threshold - camera.scene.threshold_for(curve, templates)
        recent_s = self._analysed_s.copy()
        self._metrics.threshold.set(threshold)
        self._metrics.threshold_rise.set(rise)
        self._metrics.pairs.set(impostor_scores.measured.pairs)
        return CameraStatus(
            name=camera.name,
            lease=camera.lease,
            address=camera.address.label,
            site=camera.site,
            scene=camera.scene.name,
            up=bool(state and state.up),
            up_s=round(time.monotonic() - state.monotonic_s, 1) if state and state.up else 0,
            reason=state.reason if state else "connecting",
            cure=state.cure if state else None,
            keeping_up=self._keeping_up,
            fps=round(len(recent_s) / max(time.monotonic() - recent_s[0], 1), 1) if recent_s else 0,
            faces=self._faces.copy(),
            preview=camera.preview,
            templates=templates,
            threshold=round(threshold, 3),
            threshold_rise=round(rise, 3),
            pairs=impostor_scores.measured.pairs,
            extrapolated=camera.scene.extrapolated(curve, templates),
        )

    def _note_losses(self) -> None:
        self._sampled.append(self._sampler.kept)
        lost = self._sampled[-1] - self._sampled[0] + 1 - len(self._sampled)
        self._keeping_up = lost <= (MAX_LOST if self._keeping_up else MAX_LOST / 2)

    def _retire(self) -> list[Message]:
        old, self._retiring, self._retiring_for = self._retiring, None, set()
        return _finish(old, handed_over=True) if old else []


def _finish(builder: MessageBuilder, handed_over: bool) -> list[Message]:
    news = builder.progress()
    decisions, _ = builder.analysis.finish()
    if handed_over:
        # Who is still in view is for the successor to decide, and may yet get a name there.
        decisions = [
            each for each in decisions if time.monotonic() - each.passage.last_s > IN_VIEW_S
        ]
    return news + builder.decisions(decisions)
