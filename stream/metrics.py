"""One worker's Prometheus metrics. The supervisor merges those of all its workers."""

from dataclasses import dataclass
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

from engine.loading import Engine
from stream.skip_reasons import SKIP_CURES

STAGES = ("decode", "motion", "detect", "align", "embed", "search", "liveness", "outbox")
EVENT_TYPES = ("recognized", "unknown", "spoof", "camera_up", "camera_down")
STAGE_BUCKETS_S = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1)
AGE_BUCKETS_S = (0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5)


@dataclass(frozen=True)
class CameraMetrics:
    """The metrics with one camera's label already applied."""

    up: Gauge
    resting: Gauge
    decoded: Counter
    analysed: Counter
    dropped: Counter
    damaged: Counter
    frame_age: Histogram
    decoding: Histogram
    """The time of the stage `decode`, which all cameras share."""
    threshold: Gauge
    threshold_rise: Gauge
    site_rise: Gauge
    pairs: Gauge
    skipped: dict[str, Counter]
    events: dict[str, Counter]


class Metrics:
    """All the metrics of one worker, in a registry of their own."""

    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        shared: dict[str, Any] = {"namespace": "doorpost", "registry": self.registry}
        camera: dict[str, Any] = shared | {"labelnames": ["camera"]}

        # The keys are fields of CameraMetrics.
        self._by_camera: dict[str, Any] = {
            "up": Gauge("camera_up", "1 while the camera delivers frames.", **camera),
            "resting": Gauge("camera_resting", "1 while little needs decoding.", **camera),
            "decoded": Counter("frames_decoded", "Frames decoded.", **camera),
            "analysed": Counter("frames_analysed", "Sampled frames analysed.", **camera),
            "dropped": Counter("frames_dropped", "Frames lost to overload.", **camera),
            "damaged": Counter(
                "packets_damaged", "Packets damaged, or spoilt by a loss.", **camera
            ),
            "frame_age": Histogram(
                "frame_age_seconds",
                "From a frame's arrival to the end of its analysis.",
                buckets=AGE_BUCKETS_S,
                **camera,
            ),
            "threshold": Gauge("camera_threshold", "The score that a vote needs.", **camera),
            "threshold_rise": Gauge("camera_threshold_rise", "Over the site's.", **camera),
            "site_rise": Gauge("camera_site_rise", "The site's over the scene's own.", **camera),
            "pairs": Gauge("camera_pairs", "Pairs of faces behind its own rise.", **camera),
        }
        self._skipped = Counter(
            "faces_skipped", "Faces that were never seen well.", ["camera", "reason"], **shared
        )
        self._events = Counter("events", "Events put in the outbox.", ["camera", "type"], **shared)

        stage = Histogram(
            "stage_seconds",
            "Time in one call of a stage.",
            ["stage"],
            buckets=STAGE_BUCKETS_S,
            **shared,
        )
        self.stage = {name: stage.labels(name) for name in STAGES}
        self.batch_size = Histogram(
            "batch_size", "Faces embedded together.", buckets=(1, 2, 4, 8, 16, 32, 64), **shared
        )
        self.templates = Gauge("gallery_templates", "Templates searched.", ["site"], **shared)
        self.gallery_lag = Gauge(
            "gallery_lag_seconds", "Since the worker's gallery last equalled Redis's.", **shared
        )
        self.gallery_valid = Gauge("gallery_valid", "0 if it has vanished or is loading.", **shared)
        self.backlog = Gauge("outbox_backlog", "Events that Redis has not confirmed.", **shared)
        self._fallback = Gauge("cpu_fallback", "1 if a GPU was meant and not had.", **shared)
        self._model = Gauge(
            "model_info", "The model and its provider.", ["model", "provider"], **shared
        )

    def show_model(self, engine: Engine) -> None:
        self._fallback.set(engine.fell_back)
        self._model.clear()
        self._model.labels(engine.model_id, engine.provider).set(1)

    def camera(self, name: str) -> CameraMetrics:
        return CameraMetrics(
            **{field: family.labels(name) for field, family in self._by_camera.items()},
            decoding=self.stage["decode"],
            skipped={reason: self._skipped.labels(name, reason) for reason in SKIP_CURES},
            events={kind: self._events.labels(name, kind) for kind in EVENT_TYPES},
        )

    def drop_camera(self, name: str) -> None:
        for family in (*self._by_camera.values(), self._skipped, self._events):
            family.remove_by_labels({"camera": name})
