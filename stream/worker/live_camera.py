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
        self, camera: Camera, pipeline: Pipeline, metrics: CameraMetrics, reading: ReaderOptions
    ) -> None:
        self.camera = camera
        self._metrics = metrics
        self._sampler = Sampler()
        self.reader = Reader(camera, self._sampler, metrics, reading)
        self.logbook = MessageBuilder(pipeline.watch(camera), pipeline)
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
        self._retiring, self.logbook = (
            self.logbook,
            MessageBuilder(pipeline.watch(self.camera), pipeline),
        )
        self._retiring_for = self._retiring.watch.judge.undecided
        self._retiring_by_s = time.monotonic() + HANDOVER_S
        return news

    def record(self, analysis: FrameResult) -> list[Message]:
        self._note_losses()
        self._analysed_s.append(analysis.picture.time_s)
        self._faces.update(each.skipped for each in analysis.endings if each.skipped)
        self._faces.update("recognized" if each.votes else "unknown" for each in analysis.verdicts)
        news = self.logbook.record(analysis, self._keeping_up)
        self._sampler.eager = analysis.watch.eager
        if old := self._retiring:
            [again] = old.pipeline.analyse([(old.watch, analysis.picture)])
            news += old.record(again, self._keeping_up)
            self._sampler.eager |= old.watch.eager
            open_votes = self._retiring_for & old.watch.judge.undecided
            if not open_votes or time.monotonic() > self._retiring_by_s:
                news += self._retire()
        self._metrics.analysed.inc()
        self._metrics.frame_age.observe(time.monotonic() - analysis.picture.time_s)
        return news

    def changes(self) -> list[Message]:
        news = []
        while self.reader.changes:
            condition = self.reader.changes.popleft()
            news += [] if condition.up else self.finish(handed_over=False)
            news.append(self.logbook.change(condition))
        return news

    def progress(self) -> list[Message]:
        return self.logbook.progress() + (self._retiring.progress() if self._retiring else [])

    def finish(self, *, handed_over: bool) -> list[Message]:
        return self._retire() + _finish(self.logbook, handed_over)

    def status(self) -> CameraStatus:
        """Also brings the gauges up to date."""
        camera, state, logbook = self.camera, self.reader.state, self.logbook
        pipeline, crowd = logbook.pipeline, logbook.watch.crowd
        templates = len(pipeline.gallery.index(camera.site))
        curve = pipeline.engine.pack.curve
        threshold = pipeline.threshold(logbook.watch)
        rise = threshold - camera.scene.threshold_for(curve, templates)
        recent_s = self._analysed_s.copy()
        self._metrics.threshold.set(threshold)
        self._metrics.threshold_rise.set(rise)
        self._metrics.pairs.set(crowd.likeness.pairs)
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
            pairs=crowd.likeness.pairs,
            extrapolated=camera.scene.extrapolated(curve, templates),
        )

    def _note_losses(self) -> None:
        self._sampled.append(self._sampler.count)
        lost = self._sampled[-1] - self._sampled[0] + 1 - len(self._sampled)
        self._keeping_up = lost <= (MAX_LOST if self._keeping_up else MAX_LOST / 2)

    def _retire(self) -> list[Message]:
        old, self._retiring, self._retiring_for = self._retiring, None, set()
        return _finish(old, handed_over=True) if old else []


def _finish(logbook: MessageBuilder, handed_over: bool) -> list[Message]:
    news = logbook.progress()
    verdicts, _ = logbook.watch.finish()
    if handed_over:
        # Who is still in view is for the successor to decide, and may yet get a name there.
        verdicts = [each for each in verdicts if time.monotonic() - each.passage.last_s > IN_VIEW_S]
    return news + logbook.verdicts(verdicts)
