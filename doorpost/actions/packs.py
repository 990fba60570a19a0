"""Listing, adding and removing the packs on this host."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal, get_args

from common.errors import DamagedStoreError, NotFoundError, ServiceError
from doorpost.installation import Installation
from doorpost.stores.scrubbing import scrubbing
from engine import custom_pack
from engine.errors import EngineError
from engine.loading import Engine
from engine.packs.manifest import Manifest, Preprocessing
from engine.packs.store import DEFAULT_PACK
from gallery.head import Model
from stream.worker.status import workers

Role = Literal["active", "candidate", "previous"]


@dataclass(frozen=True)
class PackRow:
    """A pack whose manifest cannot be read has a `fault`, and lacks what the manifest would say."""

    pack: str
    model: str | None = None
    role: Role | None = None
    calibrated: bool = False
    dimensions: int | None = None
    detector: str | None = None
    embedder_licence: str | None = None
    detector_licence: str | None = None
    fault: str | None = None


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
    rows = [row for row in describe_packs(host) if row.pack == name]
    if not rows:
        raise NotFoundError("There is no such pack. `doorpost models add` makes one.")
    if fault := rows[0].fault:
        raise EngineError(f"The pack {name} cannot be used: {fault}.")
    if not rows[0].calibrated:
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


def describe_packs(host: Installation) -> list[PackRow]:
    """The packs on this host, and those that the gallery uses."""
    store, roles = host.pack_store, _roles(host)
    rows = [_describe(name, partial(store.manifest, name)) for name in store.names()]
    rows += [PackRow(name, fault="its manifest is missing") for name in store.without_manifest()]
    if not roles:
        return [replace(row, role="active") if row.pack == DEFAULT_PACK else row for row in rows]
    by_model = {row.model or row.pack: row for row in rows}
    for role, model in roles.items():
        row = _describe(model.pack, partial(host.shared_packs.manifest, model))
        if row.fault:  # this host's copy is not listed a second time
            by_model.pop(model.pack, None)
        by_model[model.model_id] = replace(row, model=model.model_id, role=role)
    return list(by_model.values())


def _roles(host: Installation) -> dict[Role, Model]:
    head = host.gallery.head()
    return {role: model for role in get_args(Role) if (model := getattr(head, role, None))}


def _describe(name: str, read: Callable[[], Manifest]) -> PackRow:
    try:
        manifest = read()
    except (EngineError, DamagedStoreError):
        return PackRow(name, fault="its manifest cannot be read")
    return PackRow(
        pack=manifest.name,
        model=manifest.model_id,
        calibrated=manifest.calibration is not None,
        dimensions=manifest.embedder.dimensions,
        detector=manifest.detector.kind,
        embedder_licence=manifest.embedder.licence,
        detector_licence=manifest.detector.licence,
    )
