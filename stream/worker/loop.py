"""The loop of one worker process: the newest frame of each camera in turn, into the outbox."""

import os
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from events.messages import Message
from events.publishing.publisher import Publisher
from gallery.collected_views import ViewCollector
from gallery.search.replica import State
from stream.camera_analysis import CameraAnalysis
from stream.cameras import Camera
from stream.capture.frame import Frame
from stream.capture.reader import ReaderOptions
from stream.capture.source import Timeouts
from stream.decide.impostor_scores import ImpostorScores
from stream.pipeline import Pipeline
from stream.worker.live_camera import LiveCamera
from stream.worker.preview import Previews
from stream.worker.status import WorkerStatus

PROGRESS_S = 2
"""How often coverage and presences are written. A crash forgets at most this much of them."""

STALLED_S = 5
NVDEC_DECODERS = 16
IDLE_S = 0.2
FLUSH_S = 1.5


class Worker:
    """`run` has a thread to itself. Any other may call the other methods."""

    def __init__(
        self,
        name: str,
        pipeline: Pipeline,
        publisher: Publisher,
        collector: ViewCollector,
        previews: Previews,
        logins_dir: Path,
        nvdec_gpu: int | None,
        cores: int,
    ) -> None:
        self.name = name
        self.metrics = pipeline.metrics
        self.pipeline = self._next_pipeline = pipeline
        self._publisher = publisher
        self._collector = collector
        self._previews = previews
        self._configured: Sequence[Camera] = ()
        self._wanted: Sequence[Camera] = ()
        self._matched: Sequence[Camera] = ()
        self._live_cameras: dict[Camera, LiveCamera] = {}
        self._wake = threading.Event()
        # NVDEC's decoders wait on the GPU, and not for a core.
        decoding_limit = threading.Semaphore(cores if nvdec_gpu is None else NVDEC_DECODERS)
        self._reader_options = ReaderOptions(
            logins_dir, self._wake.set, Timeouts(), nvdec_gpu, decoding_limit
        )
        self._looped_s = time.monotonic()
        self._stopping = False

    @property
    def stalled_s(self) -> float:
        return time.monotonic() - self._looped_s

    @property
    def impostor_scores(self) -> list[ImpostorScores]:
        return [
            live_camera.builder.analysis.impostor_scores
            for live_camera in list(self._live_cameras.values())
        ]

    def configure(self, cameras: Sequence[Camera]) -> None:
        """The cameras that it may be assigned. It offers to once their sites are loaded."""
        self._configured = cameras
        # Without Redis nobody assigns, and a camera that was removed or changed must not wait.
        leases = {camera.lease for camera in self._wanted}
        self.assign([camera for camera in cameras if camera.lease in leases])

    def assign(self, cameras: Sequence[Camera]) -> None:
        """Cameras that are already watched, with the same settings, are not disturbed."""
        self._wanted = cameras
        self._wake.set()

    def switch(self, pipeline: Pipeline) -> None:
        """To another model, warm and with its gallery loaded. It takes effect between frames."""
        self._next_pipeline = pipeline
        self._wake.set()

    def stop(self) -> None:
        """Safe in a signal handler."""
        self._stopping = True

    def run(self) -> None:
        self._publisher.start()
        progress_due_s = 0.0
        try:
            while not self._stopping:
                self._wake.wait(IDLE_S)
                self._wake.clear()
                self._looped_s = time.monotonic()
                self._match_pipeline()
                self._match_feeds()
                now = self._publisher.latest
                self.pipeline.likely_s = now.likely_s if now.doubt else None
                self._round()
                if self._looped_s >= progress_due_s:
                    progress_due_s = self._looped_s + PROGRESS_S
                    self._send(
                        [
                            each
                            for live_camera in self._live_cameras.values()
                            for each in live_camera.progress()
                        ]
                    )
        finally:
            for camera in list(self._live_cameras):
                self._drop(camera, handed_over=False)
            self._publisher.close(FLUSH_S)

    def status(self) -> WorkerStatus:
        """Also brings the gauges up to date."""
        engine, gallery = self.pipeline.engine, self.pipeline.gallery
        loaded = all(camera.site in gallery.indexes for camera in self._configured)
        state = State.LOADING if gallery.state is State.CURRENT and not loaded else gallery.state
        status = WorkerStatus(
            name=self.name,
            pid=os.getpid(),
            model=engine.model_id,
            provider=engine.provider,
            precision=engine.precision,
            gallery=state,
            gallery_serial=gallery.serial,
            gallery_lag_s=round(gallery.lag_s, 2),
            outbox_backlog=self._publisher.backlog(),
            alarms=self._alarms(),
            cameras=[live_camera.status() for live_camera in list(self._live_cameras.values())],
            offers=[camera.lease for camera in self._configured if self._can_watch(camera)],
        )
        self.metrics.gallery_valid.set(status.ready)
        self.metrics.gallery_lag.set(status.gallery_lag_s)
        self.metrics.backlog.set(status.outbox_backlog)
        for site, index in gallery.indexes.items():
            self.metrics.templates.labels(site).set(len(index))
        return status

    def _alarms(self) -> dict[str, str]:
        troubles = list(self._publisher.troubles.values())
        found = {"clock": self._publisher.latest.alarm, "outbox": troubles[0] if troubles else None}
        return {kind: text for kind, text in found.items() if text}

    def _round(self) -> None:
        """Gives every camera one turn, so that a busy one cannot starve the others."""
        live_cameras = {
            live_camera.builder.analysis: live_camera for live_camera in self._live_cameras.values()
        }
        self._send(
            [each for live_camera in live_cameras.values() for each in live_camera.changes()]
        )
        frames = self._newest_frames(live_cameras)
        # A gallery whose model was removed hears of no erasure, so it must name nobody.
        while self.pipeline.gallery.state is not State.OTHER_MODEL and (
            results := self.pipeline.analyse(frames)
        ):
            for result in results:
                self._send(live_cameras[result.analysis].record(result))
                self._previews.offer(result)
                for decision in result.decisions:
                    if person_id := decision.passage.person_id:
                        self._collector.offer(
                            person_id, result.analysis.camera.name, decision.collectable_views
                        )

    def _newest_frames(
        self, live_cameras: dict[CameraAnalysis, LiveCamera]
    ) -> Iterator[tuple[CameraAnalysis, Frame]]:
        """Lazy, so that a frame leaves its slot only when its turn has come."""
        for analysis, live_camera in live_cameras.items():
            if frame := live_camera.reader.take_newest():
                analysis.collecting = self._collector.settings.enabled
                yield analysis, frame

    def _can_watch(self, camera: Camera) -> bool:
        gallery = self.pipeline.gallery
        usable = camera.site in gallery.indexes and gallery.state is not State.OTHER_MODEL
        return usable and self.stalled_s < STALLED_S

    def _match_pipeline(self) -> None:
        if (pipeline := self._next_pipeline) is not self.pipeline:
            self._send(
                [
                    each
                    for live_camera in self._live_cameras.values()
                    for each in live_camera.switch(pipeline)
                ]
            )
            self.pipeline = pipeline
            self.metrics.show_model(pipeline.engine)

    def _match_feeds(self) -> None:
        if (wanted := self._wanted) is self._matched:
            return
        for camera in self._live_cameras.keys() - wanted:
            self._drop(camera, handed_over=camera in self._configured)
        ready = [camera for camera in wanted if self._can_watch(camera)]
        for camera in [camera for camera in ready if camera not in self._live_cameras]:
            live_camera = LiveCamera(
                camera, self.pipeline, self.metrics.camera(camera.name), self._reader_options
            )
            self._live_cameras[camera] = live_camera
            live_camera.reader.start()
        if len(ready) == len(wanted):
            self._matched = wanted

    def _drop(self, camera: Camera, *, handed_over: bool) -> None:
        live_camera = self._live_cameras.pop(camera)
        live_camera.reader.stop()
        self._send(live_camera.finish(handed_over=handed_over))
        self.metrics.drop_camera(camera.name)

    def _send(self, news: list[Message]) -> None:
        if news:
            with self.metrics.stage["outbox"].time():
                self._publisher.send(news)
