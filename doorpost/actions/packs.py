"""Listing, adding and removing the packs on this host."""

from pathlib import Path
from typing import Any

from common.errors import NotFoundError, ServiceError
from doorpost.installation import Installation
from doorpost.stores.scrubbing import scrubbing
from engine import custom_pack
from engine.errors import EngineError
from engine.loading import Engine
from engine.packs.manifest import Manifest, Preprocessing
from gallery.head import ROLES
from stream.worker.status import workers


def add_ready_pack(host: Installation, actor: str, name: str, *, accept_licence: bool) -> Manifest:
    """Downloads the named pack, or copies the pack in the folder `name`."""
    store = host.pack_store
    with host.audited(actor, "added a pack", detail=name):
        if accept_licence and (restriction := store.manifest(name).restriction):
            store.accept(restriction)
        pack = host.engine(name).pack
        manifest = pack.manifest
        if Path(name).is_dir() and name not in store.names():
            store.check_new_name(manifest.name)
            files = {
                manifest.detector.file: pack.detector_path,
                manifest.embedder.file: pack.embedder_path,
            }
            store.save(manifest, files)
    return manifest


def add_custom_pack(
    host: Installation,
    actor: str,
    name: str,
    embedder: Path,
    preprocessing: Preprocessing,
    detector: Path | None,
    licence: str,
) -> Manifest:
    """Makes a pack from ONNX files."""
    with host.audited(actor, "added a pack", detail=name):
        return custom_pack.add_pack(
            host.pack_store, name, embedder, preprocessing, detector, licence
        )


def load_listed_pack(host: Installation, name: str) -> Engine:
    """Takes only a pack that `describe_packs` lists, so a name from the web reaches no folder."""
    listed = {row["pack"]: row for row in describe_packs(host)}
    if name not in listed:
        raise NotFoundError("There is no such pack. `doorpost models add` makes one.")
    if not listed[name]["calibrated"]:
        raise EngineError(f"The pack {name} has no calibration. See `doorpost calibrate`.")
    return host.engine(name)


def remove_pack(host: Installation, actor: str, name: str) -> None:
    """`name` may be a model's id. If two models have the name, the active one stays."""
    head = host.gallery.head()
    named = [
        model for model in (head.models if head else ()) if name in (model.pack, model.model_id)
    ]
    retired = [model for model in named if head and model != head.active]
    in_use = {worker.model for worker in workers(host.redis)}
    if any(model.model_id in in_use for model in retired):
        raise ServiceError(f"A worker still uses {name}. See `doorpost status`.")
    with scrubbing(host):
        for model in retired or named:
            host.swap.drop(model)
    if not named or (host.pack_store.is_own(name) and named == retired):
        host.pack_store.remove(name)
    host.audit(actor, "removed a pack", None, name)
    host.shared_packs.drop_unused_copies()


def describe_packs(host: Installation) -> list[dict[str, Any]]:
    """The packs on this host, and those that the gallery uses."""
    head = host.gallery.head()
    models = {role: model for role in ROLES if (model := getattr(head, role, None))}
    roles = {model.model_id: role for role, model in models.items()}
    manifests = [*map(host.pack_store.manifest, host.pack_store.names())]
    manifests += map(host.shared_packs.manifest, models.values())
    return [
        {
            "pack": manifest.name,
            "model": model_id,
            "role": (roles or {host.active_manifest().model_id: "active"}).get(model_id),
            "calibrated": manifest.calibration is not None,
            "dimensions": manifest.embedder.dimensions,
            "detector": manifest.detector.kind,
            "embedder_licence": manifest.embedder.licence,
            "detector_licence": manifest.detector.licence,
        }
        for model_id, manifest in {each.model_id: each for each in manifests}.items()
    ]
