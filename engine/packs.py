"""The packs on this host: the named ones that ship as manifests, and the operator's own."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import ValidationError

from engine.curve import ImpostorCurve
from engine.errors import EngineError
from engine.manifest import PACK_NAME, Manifest
from engine.weights import locate

DEFAULT_PACK = "sface"
NAMED_PACKS = Path(__file__).parent / "named"
MANIFEST = "manifest.json"


@dataclass(frozen=True)
class Pack:
    """A manifest whose files are at hand and match their checksums."""

    manifest: Manifest
    detector_path: Path
    embedder_path: Path
    cache_dir: Path

    @property
    def curve(self) -> ImpostorCurve:
        return self.require_calibration()

    def require_calibration(self) -> ImpostorCurve:
        if self.manifest.calibration is None:
            name = self.manifest.name
            raise EngineError(
                f"The pack {name} has no calibration, so no threshold is safe. "
                f"Run `doorpost calibrate FOLDER --pack {name}`."
            )
        return self.manifest.calibration


@dataclass(frozen=True)
class PackShelf:
    data_dir: Path
    models_dir: Path | None = None

    def names(self) -> list[str]:
        own = {path.parent.name for path in self._own.glob(f"[!.]*/{MANIFEST}")}
        return sorted(own | {path.stem for path in NAMED_PACKS.glob("*.json")})

    def is_named(self, name: str) -> bool:
        return (NAMED_PACKS / f"{name}.json").exists()

    def manifest(self, name: str) -> Manifest:
        if name not in self.names():
            raise EngineError(
                f"There is no pack {name!r} on this host. It has: {', '.join(self.names())}. "
                "`doorpost models add` makes one from ONNX files."
            )
        own = self._own / name / MANIFEST
        path = own if own.exists() else NAMED_PACKS / f"{name}.json"
        try:
            return Manifest.model_validate_json(path.read_bytes())
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"]))
            raise EngineError(f"{path} is not a valid manifest: {where} {first['msg']}") from None

    def open(self, name: str) -> Pack:
        """Downloads the files if they are not on this host."""
        return self.locate(self.manifest(name), [self._own / name])

    def locate(self, manifest: Manifest, folders: list[Path]) -> Pack:
        shared = [self.models_dir] if self.models_dir else []
        wanted = [manifest.detector, manifest.embedder]
        detector, embedder = locate(wanted, folders + shared, self.data_dir / "models")
        return Pack(manifest, detector, embedder, self.cache_dir)

    def check_free(self, name: str) -> None:
        if not re.fullmatch(PACK_NAME, name):
            raise EngineError("A pack's name is up to 64 letters, digits, '.', '_' and '-'.")
        if name in self.names():
            raise EngineError(f"There is a pack {name} already. Choose another name.")

    def save(self, manifest: Manifest, files: dict[str, Path] | None = None) -> None:
        """Stores a manifest, after copies of `files` under the names given."""
        folder = self._own / manifest.name
        folder.mkdir(parents=True, exist_ok=True)
        for name, source in (files or {}).items():
            shutil.copyfile(source, folder / name)
        with TemporaryDirectory(dir=folder) as scratch:
            draft = Path(scratch, MANIFEST)
            draft.write_text(manifest.model_dump_json(indent=2, exclude_none=True) + "\n")
            draft.replace(folder / MANIFEST)

    def remove(self, name: str) -> None:
        if name not in self.names() or not (self._own / name).exists():
            raise EngineError(f"{name!r} is not a pack that was added or calibrated on this host.")
        shutil.rmtree(self._own / name)

    @property
    def cache_dir(self) -> Path:
        return self.data_dir / "cache"

    @property
    def _own(self) -> Path:
        return self.data_dir / "packs"
