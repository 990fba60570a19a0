"""One worker's Prometheus metrics. The supervisor merges those of all its workers."""

from dataclasses import dataclass
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

from engine.loading import Engine
from stream.skip_reasons import SKIP_CURES

STAGES = ("decode", "motion", "detect", "align", "embed", "search", "outbox")
EVENT_TYPES = ("recognized", "unknown", "camera_up", "camera_down")
STAGE_BUCKETS_S = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1)
AGE_BUCKETS_S = (0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5)


@dataclass(frozen=True)
class CameraMetrics:
    up: Gauge
    decoded: Counter
    analysed: Counter
    dropped: Counter
    frame_age: Histogram
    decoding: Histogram
    """The stage's, which all cameras share."""
    threshold: Gauge
    threshold_rise: Gauge
    pairs: Gauge
    skipped: dict[str, Counter]
    events: dict[str, Counter]


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        own: dict[str, Any] = {"namespace": "doorpost", "registry": self.registry}
        camera = ["camera"]

        self._up = Gauge("camera_up", "1 while the camera delivers frames.", camera, **own)
        self._decoded = Counter("frames_decoded", "Frames decoded.", camera, **own)
        self._analysed = Counter("frames_analysed", "Sampled frames analysed.", camera, **own)
        self._dropped = Counter("frames_dropped", "Frames lost to overload.", camera, **own)
        self._frame_age = Histogram(
            "frame_age_seconds",
            "From a frame's arrival to the end of its analysis.",
            camera,
            buckets=AGE_BUCKETS_S,
            **own,
        )
        self._threshold = Gauge("camera_threshold", "The score that a vote needs.", camera, **own)
        self._rise = Gauge("camera_threshold_rise", "Over the scene's own.", camera, **own)
        self._pairs = Gauge("camera_pairs", "Pairs of faces that it rests on.", camera, **own)
        self._skipped = Counter(
            "faces_skipped", "Faces that were never seen well.", ["camera", "reason"], **own
        )
        self._events = Counter("events", "Events put in the outbox.", ["camera", "type"], **own)

        stage = Histogram(
            "stage_seconds",
            "Time in one call of a stage.",
            ["stage"],
            buckets=STAGE_BUCKETS_S,
            **own,
        )
        self.stage = {name: stage.labels(name) for name in STAGES}
        self.batch_size = Histogram(
            "batch_size", "Faces embedded together.", buckets=(1, 2, 4, 8, 16, 32, 64), **own
        )
        self.templates = Gauge("gallery_templates", "Templates searched.", ["site"], **own)
        self.gallery_lag = Gauge(
            "gallery_lag_seconds", "Since the worker's gallery last equalled Redis's.", **own
        )
        self.gallery_valid = Gauge("gallery_valid", "0 if it has vanished or is loading.", **own)
        self.backlog = Gauge("outbox_backlog", "Events that Redis has not confirmed.", **own)
        self._fallback = Gauge("cpu_fallback", "1 if a GPU was meant and not had.", **own)
        self._model = Gauge(
            "model_info", "The model and its provider.", ["model", "provider"], **own
        )

    def show_model(self, engine: Engine) -> None:
        self._fallback.set(engine.fell_back)
        self._model.clear()
        self._model.labels(engine.model_id, engine.provider).set(1)

    def camera(self, name: str) -> CameraMetrics:
        return CameraMetrics(
            self._up.labels(name),
            self._decoded.labels(name),
            self._analysed.labels(name),
            self._dropped.labels(name),
            self._frame_age.labels(name),
            self.stage["decode"],
            self._threshold.labels(name),
            self._rise.labels(name),
            self._pairs.labels(name),
            {reason: self._skipped.labels(name, reason) for reason in SKIP_CURES},
            {kind: self._events.labels(name, kind) for kind in EVENT_TYPES},
        )

    def drop_camera(self, name: str) -> None:
        plain = (self._up, self._decoded, self._analysed, self._dropped, self._frame_age)
        for family in (
            *plain,
            self._threshold,
            self._rise,
            self._pairs,
            self._skipped,
            self._events,
        ):
            family.remove_by_labels({"camera": name})
