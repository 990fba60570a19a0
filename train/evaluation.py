"""Evaluating a pack on the held-out people, run as the engine runs it in service."""

import math
import time
from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats, Ints
from engine.loading import Engine
from engine.measure.degradation import simulate_dark_door_camera
from train.dataset.faces import FaceSet, Progress

PROBES_EACH = 4
MIN_PROBES = 400
VERDICT_FAR = 1e-3
ENOUGH_PEOPLE = 100
TOLERATED_LOSS = 0.03


@dataclass(frozen=True)
class Scores:
    """The scores of probes against everyone's first photo."""

    genuine: Floats
    impostor: Floats
    """Sorted in rising order."""

    def accepted(self, far: float) -> Floats:
        """1 or 0 for each probe, at the threshold that this share of impostors exceeds."""
        threshold = self.impostor[-1 - math.floor(far * len(self.impostor))]
        return np.asarray(self.genuine > threshold, np.float32)

    def tar(self, far: float = VERDICT_FAR) -> float:
        """The true accept rate at this false accept rate, or NaN if there are no probes."""
        return float(self.accepted(far).mean()) if len(self.genuine) else math.nan


@dataclass(frozen=True)
class Evaluation:
    """One pack's results on the held-out people."""

    scores: dict[str, Scores]
    """For the `clean` probes, and for the `degraded` ones."""
    owners: dict[str, Ints]
    """The person of each probe, under the same keys."""
    templates: Floats
    template_owners: Ints
    vectors: Floats
    """The vectors of the degraded probes."""
    ms_a_face: float


def evaluate(engine: Engine, faces: FaceSet, progress: Progress) -> Evaluation:
    """Enrols each person's first photo, and probes with their others, clean and degraded.

    A person with one photo has no clean probe, and is probed with degraded copies of it.
    """
    people, embedder, random = faces.by_person, engine.embedder, np.random.default_rng(0)
    probe_count = sum(min(max(len(rows) - 1, 1), PROBES_EACH) for rows in people)
    copies = math.ceil(MIN_PROBES / probe_count)
    templates, degraded, embedding_s = [], [], 0.0
    for done, rows in enumerate(people, 1):
        photos = faces.images_bgr(rows[: 1 + PROBES_EACH])
        templates.append(np.stack([embedder.template(photo) for photo in photos]))
        poor = [
            simulate_dark_door_camera(photo, random) for photo in (photos[1:] or photos) * copies
        ]
        started_s = time.perf_counter()
        degraded.append(embedder.embed(poor))
        embedding_s += time.perf_counter() - started_s
        progress(f"Evaluating {engine.pack.manifest.name}", done, len(people))

    enrolled = np.stack([each[0] for each in templates])
    probes = {"clean": [each[1:] for each in templates], "degraded": degraded}
    owners = {kind: _owners(groups) for kind, groups in probes.items()}
    scores = {}
    for kind, groups in probes.items():
        table = np.concatenate(groups) @ enrolled.T
        own = owners[kind][:, None] == np.arange(len(people))
        scores[kind] = Scores(table[own], np.sort(table[~own]))
    vectors = np.concatenate(degraded)
    ms_a_face = 1000 * embedding_s / len(vectors)
    return Evaluation(
        scores, owners, np.concatenate(templates), _owners(templates), vectors, ms_a_face
    )


def tar_change(before: Evaluation, after: Evaluation, kind: str) -> tuple[float, float]:
    """The gain in TAR, and twice its standard error. One person's probes count as one sample."""
    if not len(owners := before.owners[kind]):
        return math.nan, math.nan
    gains = after.scores[kind].accepted(VERDICT_FAR) - before.scores[kind].accepted(VERDICT_FAR)
    deviations = np.bincount(owners, gains - gains.mean())
    return float(gains.mean()), float(2 * np.linalg.norm(deviations) / len(gains))


def verdict(before: Evaluation, after: Evaluation) -> tuple[str, str]:
    """Whether training helped: better, worse, mixed or no clear change, and the reason."""
    poor, poor_error = tar_change(before, after, "degraded")
    clean, clean_error = tar_change(before, after, "clean")
    figures = f"TAR at FAR {VERDICT_FAR:g} changes by {100 * poor:+.1f} points on degraded faces"
    if math.isnan(clean):
        figures += "; no one held out has a second photo, so the cost on clean ones is unknown"
    else:
        figures += f", and by {100 * clean:+.1f} on clean ones"
    if (people := len(np.unique(before.owners["degraded"]))) < ENOUGH_PEOPLE:
        # With few people the threshold is uncertain too, which these errors leave out.
        poor_error, clean_error = 2 * poor_error, 2 * clean_error
        figures += f" (with only {people} people held out, this and the calibration are rough)"
    gains = poor > poor_error or clean > clean_error
    loses = poor < -poor_error or clean < -max(TOLERATED_LOSS, clean_error)
    if gains and loses:
        return (
            "mixed",
            f"{figures}. Use it only if your cameras are like the faces that it gains on.",
        )
    if gains:
        return "better", f"{figures}. Try it with `doorpost models swap`."
    if loses:
        return "worse", f"{figures}. Do not use it."
    return "no clear change", f"{figures}, which may be chance. Bring more people."


def _owners(groups: list[Floats]) -> Ints:
    return np.repeat(np.arange(len(groups)), [len(group) for group in groups])
