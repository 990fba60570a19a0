"""`doorpost eval` and `doorpost calibrate`."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from common.errors import ServiceError, UsageError
from doorpost.cli.terminal import (
    Config,
    Json,
    audit,
    note,
    opened,
    print_json,
    print_table,
    tracked,
)

if TYPE_CHECKING:
    from doorpost.installation import Installation
    from engine.arrays import Floats
    from engine.loading import Engine
    from engine.measure.calibration import Calibration
    from engine.packs.store import Pack
    from stream.scenes import Scene

TABLE_RATES = (1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7)
GALLERY_SIZES = (100, 1000, 10_000, 100_000)

PackOption = Annotated[
    str | None, typer.Option(help="A pack's name or folder. Default: the gallery's.")
]


def evaluate(
    pairs: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="As LFW's pairs.txt.")],
    images: Annotated[Path, typer.Option(exists=True, file_okay=False, help="The photos' folder.")],
    pack: PackOption = None,
    as_json: Json = False,
    config: Config = None,
) -> None:
    """Measure a pack's accuracy on a list of photo pairs."""
    import numpy as np

    from engine.measure.verification import accuracy, read_pairs

    listed, folds = read_pairs(pairs, images)
    with opened(config) as host:
        engine = host.engine(pack)
    photos = sorted({photo for pair in listed for photo in (pair.first, pair.second)})
    vectors = _embed(engine, photos)
    # A photo without a face matches nothing, as at a door.
    scores = [
        vectors[pair.first] @ vectors[pair.second]
        if {pair.first, pair.second} <= vectors.keys()
        else -1
        for pair in listed
    ]
    result = accuracy(np.array(scores, np.float32), np.array([pair.same for pair in listed]), folds)
    report = {
        "model": engine.model_id,
        "pairs": len(listed),
        "folds": folds,
        "accuracy": round(result.mean, 5),
        "deviation": round(result.deviation, 5),
        "threshold": round(result.threshold, 3),
        "unusable_photos": len(photos) - len(vectors),
    }
    if as_json:
        print_json(report)
    else:
        print_table(list(report), [list(report.values())])


def calibrate(
    folder: Annotated[
        Path | None,
        typer.Argument(
            exists=True,
            file_okay=False,
            help="ID.jpg or ID/*.jpg photos. Default: the gallery and the collected views.",
        ),
    ] = None,
    pack: PackOption = None,
    save: Annotated[
        bool, typer.Option("--save", help="Replace the calibration that the pack has.")
    ] = False,
    reset_camera: Annotated[
        str | None, typer.Option(help="Only forget what was learnt of this camera's strangers.")
    ] = None,
    as_json: Json = False,
    config: Config = None,
) -> None:
    """Measure how alike different people look to a pack. Thresholds follow from that."""
    import numpy as np

    from engine.measure import calibration
    from stream.decide import impostor_scores

    with opened(config) as host:
        if reset_camera:
            known = impostor_scores.reset(host.redis, reset_camera)
            audit(host, "reset a camera's threshold", detail=reset_camera)
            note(f"{'Forgot what' if known else 'Nothing'} was learnt of {reset_camera}.")
            return
        engine = host.engine(pack)
        faces = _of_folder(engine, folder) if folder else _of_gallery(engine, host)
        source = folder.resolve().name if folder else "the gallery"
        vectors, person_ids = np.array([face[0] for face in faces]), [face[1] for face in faces]
        result = calibration.calibrate(vectors, person_ids, source)

        manifest = engine.pack.manifest
        saved = save or manifest.calibration is None
        if saved:
            manifest = manifest.model_copy(update={"calibration": result.curve})
            _save(host, replace(engine.pack, manifest=manifest), pack or manifest.name)
            audit(host, "saved a calibration", detail=manifest.name)
    report = {"model": engine.model_id, "photos": len(faces), "saved": saved}
    report |= _summary(result, list(host.settings.all_scenes().values()))
    if as_json:
        print_json(report)
    else:
        _print_calibration(report)
    if saved:
        note(f"Saved in the pack {manifest.name}.")
    else:
        note(f"The pack {manifest.name} keeps its calibration. --save replaces it with this one.")


def _save(host: "Installation", pack: "Pack", name: str) -> None:
    """Wherever the pack is kept: on the shelf or in the folder `name`, and in the gallery."""
    from engine.packs.store import MANIFEST

    on_this_host = name in host.pack_store.names() or Path(name, MANIFEST).is_file()
    # This host may have another model under the name of the gallery's.
    shelved = on_this_host and host.pack_store.manifest(name).model_id == pack.manifest.model_id
    if shelved:
        host.pack_store.save(pack.manifest, over=name)
    if not host.swap.revise(pack) and not shelved:
        raise ServiceError(f"The pack {name} was removed meanwhile, so nothing was saved.")


def _of_folder(engine: "Engine", folder: Path) -> list[tuple["Floats", str]]:
    from engine.measure.calibration import MAX_PHOTOS
    from engine.photos.folders import labelled_photos

    labels = dict(labelled_photos(folder))
    if len(labels) > MAX_PHOTOS:
        raise UsageError(f"{folder} has {len(labels)} photos. Use at most {MAX_PHOTOS}.")
    return [(vector, labels[path]) for path, vector in _embed(engine, list(labels)).items()]


def _of_gallery(engine: "Engine", host: "Installation") -> list[tuple["Floats", str]]:
    from engine.measure.calibration import MAX_PHOTOS

    faces = list(islice(host.stored_faces(host.store.people()), MAX_PHOTOS))
    return [(photo.template(engine), who) for photo, who in tracked(faces, "Embedding")]


def _embed(engine: "Engine", photos: Sequence[Path]) -> dict[Path, "Floats"]:
    from engine.errors import PhotoError
    from engine.photos.reading import central_view, read_photo

    vectors = {}
    for path in tracked(photos, "Embedding"):
        try:
            view = central_view(engine.detector, read_photo(path))
        except PhotoError as error:
            note(f"Cannot use {path}: {error}.")
        else:
            vectors[path] = engine.embedder.template(view.aligned_bgr)
    return vectors


def _summary(result: "Calibration", scenes: Sequence["Scene"]) -> dict[str, Any]:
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


def _print_calibration(report: dict[str, Any]) -> None:
    def basis(row: dict[str, Any]) -> str:
        return "extrapolated" if row["extrapolated"] else "measured"

    def percent(share: float | None) -> str | None:
        return None if share is None else f"{share:.2%}"

    print(f"{report['model']} on {report['photos']} photos of {report['people']} people.")
    print(
        f"{report['pairs']:,} pairs of different people support the curve down to a false accept "
        f"rate (FAR) of {report['supported_far']:.1e}.\n"
    )
    print_table(
        ("FAR", "threshold", "TAR", "basis"),
        (
            (f"{r['far']:.0e}", f"{r['threshold']:.3f}", percent(r["tar"]), basis(r))
            for r in report["table"]
        ),
    )
    print()
    print_table(
        ("scene", "templates", "threshold", "basis"),
        ((r["scene"], r["templates"], f"{r['threshold']:.3f}", basis(r)) for r in report["scenes"]),
    )
    if report["suspects"]:
        print("\nLeft out, as too alike for strangers. Check these for wrong labels:")
        rows = ((*row["people"], f"{row['score']:.2f}") for row in report["suspects"])
        print_table(("person", "person", "score"), rows)
