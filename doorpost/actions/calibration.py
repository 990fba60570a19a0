"""Measuring a pack: its accuracy on pairs of photos, and how alike different people look to it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from common.errors import ServiceError, UsageError
from doorpost.actions.views import stored_faces
from doorpost.installation import Installation
from engine.arrays import Floats
from engine.loading import Engine
from engine.measure import calibration
from engine.measure.calibration import MAX_PHOTOS, Calibration
from engine.measure.vectors import central_template
from engine.measure.verification import accuracy, read_pairs
from engine.packs.store import MANIFEST, Pack
from engine.photos.folders import labelled_photos
from engine.photos.pool import photo_pool
from gallery.photos import StoredPhoto
from stream.decide import impostor_scores
from stream.scenes import Scene

TABLE_RATES = (1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7)
GALLERY_SIZES = (100, 1000, 10_000, 100_000)


@dataclass(frozen=True)
class Feedback:
    """How a long measurement keeps its user informed."""

    tracked: Callable[[Sequence[Any]], Iterable[Any]]
    """Yields the items that it is given, and shows how many are done."""
    note: Callable[[str], None]


def evaluate(
    host: Installation, pack: str | None, pairs: Path, images: Path, feedback: Feedback
) -> dict[str, Any]:
    """Measures accuracy on a list of pairs in the manner of LFW."""
    listed, folds = read_pairs(pairs, images)
    engine = host.engine(pack)
    photos = sorted({photo for pair in listed for photo in (pair.first, pair.second)})
    vectors = _embed(engine, photos, feedback)
    # A photo without a face matches nothing, as at a door.
    scores = [
        vectors[pair.first] @ vectors[pair.second]
        if {pair.first, pair.second} <= vectors.keys()
        else -1
        for pair in listed
    ]
    result = accuracy(np.array(scores, np.float32), np.array([pair.same for pair in listed]), folds)
    return {
        "model": engine.model_id,
        "pairs": len(listed),
        "folds": folds,
        "accuracy": round(result.mean, 5),
        "deviation": round(result.deviation, 5),
        "threshold": round(result.threshold, 3),
        "unusable_photos": len(photos) - len(vectors),
    }


def calibrate(
    host: Installation,
    actor: str,
    pack: str | None,
    folder: Path | None,
    feedback: Feedback,
    *,
    save: bool,
) -> tuple[str, dict[str, Any]]:
    """Measures a pack's impostor curve on the folder's photos, or else on the gallery's.

    The curve is saved with `save`, or if the pack has none. Returns the pack's name and a report.
    """
    engine = host.engine(pack)
    if folder:
        vectors, person_ids = _embed_folder(engine, folder, feedback)
    else:
        faces = list(islice(stored_faces(host, host.gallery.people()), MAX_PHOTOS))
        with photo_pool(len(faces)) as pool:
            made = pool.map(StoredPhoto.template, (photo for photo, _ in faces), engine)
            vectors = [vector for _, vector in zip(feedback.tracked(faces), made, strict=True)]
        person_ids = [person_id for _, person_id in faces]
    source = folder.resolve().name if folder else "the gallery"
    result = calibration.calibrate(np.array(vectors), person_ids, source)

    manifest = engine.pack.manifest
    if saved := save or manifest.calibration is None:
        manifest = manifest.model_copy(update={"calibration": result.curve})
        with host.audited(actor, "saved a calibration", detail=manifest.name):
            _save(host, replace(engine.pack, manifest=manifest), pack or manifest.name)
    report = {"model": engine.model_id, "photos": len(vectors), "saved": saved}
    return manifest.name, report | _summary(result, list(host.settings.all_scenes().values()))


def reset_camera(host: Installation, actor: str, camera: str) -> bool:
    """Forgets how alike strangers look to the camera. Returns False if nothing was known."""
    with host.audited(actor, "reset a camera's threshold", detail=camera):
        return impostor_scores.reset(host.redis, camera)


def _save(host: Installation, pack: Pack, name: str) -> None:
    """Saves the manifest wherever the pack is kept: on this host, and in the gallery."""
    store = host.pack_store
    on_this_host = name in store.names() or Path(name, MANIFEST).is_file()
    # This host may have another model under the name of the gallery's.
    saved_here = on_this_host and store.manifest(name).model_id == pack.manifest.model_id
    if saved_here:
        store.save(pack.manifest, over=name)
    if not host.swap.replace_manifest(pack) and not saved_here:
        raise ServiceError(f"The pack {name} was removed meanwhile, so nothing was saved.")


def _embed_folder(
    engine: Engine, folder: Path, feedback: Feedback
) -> tuple[list[Floats], list[str]]:
    labels = dict(labelled_photos(folder))
    if len(labels) > MAX_PHOTOS:
        raise UsageError(f"{folder} has {len(labels)} photos. Use at most {MAX_PHOTOS}.")
    vectors = _embed(engine, list(labels), feedback)
    return list(vectors.values()), [labels[path] for path in vectors]


def _embed(engine: Engine, photos: Sequence[Path], feedback: Feedback) -> dict[Path, Floats]:
    vectors = {}
    with photo_pool(len(photos)) as pool:
        results = pool.map(central_template, photos, engine)
        for path, result in zip(feedback.tracked(photos), results, strict=True):
            if isinstance(result, str):
                feedback.note(f"Cannot use {path}: {result}.")
            else:
                vectors[path] = result
    return vectors


def _summary(result: Calibration, scenes: Sequence[Scene]) -> dict[str, Any]:
    curve = result.curve
    return {
        "people": curve.people,
        "pairs": curve.pairs,
        "supported_far": curve.supported_rate,
        "table": [
            {
                "far": rate,
                "threshold": round(curve.score_at(rate), 3),
                "tar": result.true_accept_rate(curve.score_at(rate)),
                "extrapolated": rate < curve.supported_rate,
            }
            for rate in TABLE_RATES
        ],
        "scenes": [
            {
                "scene": scene.name,
                "templates": size,
                "threshold": round(scene.threshold_for(curve, size), 3),
                "extrapolated": scene.extrapolated(curve, size),
            }
            for scene in scenes
            for size in GALLERY_SIZES
        ],
        "suspects": [{"people": s.people, "score": round(s.score, 3)} for s in result.suspects],
    }
