"""The packs on this host: the named ones that ship as manifests, and the operator's own."""

import hashlib
import re
import shutil
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from common.files import write_whole
from engine.errors import EngineError
from engine.packs.download import locate, sha256_of
from engine.packs.impostor_curve import ImpostorCurve
from engine.packs.manifest import PACK_NAME, Manifest, Weights

DEFAULT_PACK = "sface"
NAMED_PACKS = Path(__file__).parent / "named"
MANIFEST = "manifest.json"


@dataclass(frozen=True)
class Pack:
    """A manifest whose files are on this host and match their checksums."""

    manifest: Manifest
    detector_path: Path
    embedder_path: Path
    cache_dir: Path

    @property
    def is_prepared(self) -> bool:
        """Whether it has been loaded on this host before."""
        return any(self.cache_dir.glob(f"*{self.manifest.model_id}.probes"))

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
class PackStore:
    """Finds, opens, saves and removes the packs in this host's data folder."""

    data_dir: Path
    models_dir: Path | None = None

    def names(self) -> list[str]:
        own = {path.parent.name for path in self._own_dir.glob(f"[!.]*/{MANIFEST}")}
        return sorted(own | {path.stem for path in NAMED_PACKS.glob("*.json")})

    def without_manifest(self) -> list[str]:
        """The folders among the packs that have lost their manifest, or never got one."""
        folders = {path.name for path in self._own_dir.glob("[!.]*") if path.is_dir()}
        return sorted(folders - set(self.names()))

    def is_own(self, name: str) -> bool:
        """Whether the pack was added or calibrated on this host, and so has a folder here."""
        return name in self.names() and (self._own_dir / name).exists()

    def manifest(self, name: str) -> Manifest:
        """Reads a pack's manifest. `name` may also be the path of a pack's folder."""
        path = self._folder(name) / MANIFEST
        if not path.exists():
            path = NAMED_PACKS / f"{name}.json"
        try:
            return Manifest.model_validate_json(path.read_bytes())
        except OSError as error:
            raise EngineError(f"{path} cannot be read: {error.strerror}.") from None
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"]))
            raise EngineError(f"{path} is not a valid manifest: {where} {first['msg']}") from None

    def open(self, name: str) -> Pack:
        """Finds the pack's files and checks them. Downloads those that are not on this host."""
        manifest = self.manifest(name)
        if manifest.restriction and not self._acceptance_file(manifest.restriction).exists():
            raise EngineError(
                f"The pack {manifest.name} is for {manifest.restriction}. To accept that, run "
                f"`doorpost models add {name} --accept-licence`."
            )
        detector, embedder = self.locate([manifest.detector, manifest.embedder], self._folder(name))
        return Pack(manifest, detector, embedder, self.cache_dir)

    def locate(self, wanted: Sequence[Weights], first: Path | None = None) -> list[Path]:
        """Finds the files in the folder `first` or in `models_dir`, or else downloads them."""
        folders = [first or self.downloads_dir, *([self.models_dir] if self.models_dir else [])]
        return locate(wanted, folders, self.downloads_dir)

    def accept(self, restriction: str) -> None:
        """Records that the operator accepts these terms of use, for every pack that has them."""
        write_whole(self._acceptance_file(restriction), [restriction.encode()])

    def shared_copy(self, weights: Weights, chunks: Callable[[], Iterable[bytes]]) -> Path:
        """This host's copy of a file shared through Redis. Writes it from `chunks` if need be."""
        path = self.downloads_dir / f"{weights.sha256}.onnx"
        if not path.exists() or sha256_of(path) != weights.sha256:
            write_whole(path, chunks())
            if sha256_of(path) != weights.sha256:
                raise EngineError(
                    f"The model file {weights.file} arrived damaged from Redis. "
                    "Run `doorpost doctor`, which gives the cure."
                )
        return path

    def drop_shared_copies(self, is_obsolete: Callable[[str], bool]) -> None:
        """Deletes the shared copies whose checksum `is_obsolete`, and their prepared graphs."""
        for path in self.downloads_dir.glob(f"{'[0-9a-f]' * 64}.onnx"):
            if is_obsolete(path.stem):
                for each in (*self.cache_dir.glob(f"{path.stem[:16]}-*"), path):
                    each.unlink(missing_ok=True)

    def check_new_name(self, name: str) -> None:
        """Raises EngineError unless a new pack may have this name."""
        if not re.fullmatch(PACK_NAME, name):
            raise EngineError("A pack's name is up to 64 letters, digits, '.', '_' and '-'.")
        if name in self.names():
            raise EngineError(f"There is a pack {name} already. Choose another name.")

    def save(
        self, manifest: Manifest, files: dict[str, Path] | None = None, over: str = ""
    ) -> None:
        """Saves a new pack, or overwrites the pack whose name or path is given as `over`."""
        write_pack(
            self._folder(over) if over else self._own_dir / manifest.name, manifest, files or {}
        )

    def remove(self, name: str) -> None:
        if not self.is_own(name) and name not in self.without_manifest():
            raise EngineError(f"{name!r} is not a pack that was added or calibrated on this host.")
        shutil.rmtree(self._own_dir / name)

    @property
    def cache_dir(self) -> Path:
        return self.data_dir / "cache"

    @property
    def downloads_dir(self) -> Path:
        return self.data_dir / "models"

    @property
    def _own_dir(self) -> Path:
        return self.data_dir / "packs"

    def _folder(self, name: str) -> Path:
        if name in self.names():
            return self._own_dir / name
        if Path(name, MANIFEST).is_file():
            return Path(name)
        raise EngineError(
            f"{name!r} is neither a pack's folder nor one of this host's packs "
            f"({', '.join(self.names())}). `doorpost models add` makes a pack from ONNX files."
        )

    def _acceptance_file(self, restriction: str) -> Path:
        return self.data_dir / "accepted" / hashlib.sha256(restriction.encode()).hexdigest()[:16]


def write_pack(folder: Path, manifest: Manifest, files: dict[str, Path]) -> None:
    """Copies `files` in under their keys. The manifest goes last, so no pack is half there."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, source in files.items():
        shutil.copyfile(source, folder / name)
    text = manifest.model_dump_json(indent=2, exclude_none=True) + "\n"
    write_whole(folder / MANIFEST, [text.encode()])
