"""One run from photos to a calibrated pack with its report."""

import hashlib
import re
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from engine.arrays import SIDE_PX
from engine.custom_pack import PREPROCESSING
from engine.errors import EngineError
from engine.loading import Engine
from engine.measure.calibration import calibrate
from engine.packs.download import sha256_of
from engine.packs.manifest import PACK_NAME, EmbedderWeights, Manifest
from engine.packs.store import MANIFEST, Pack, PackStore, write_pack
from engine.settings import EngineSettings
from train import evaluation, export, ranks, report
from train.backbones import catalogue
from train.dataset import faces
from train.dataset.batches import Batches
from train.dataset.faces import FaceSet, Progress
from train.dataset.sources import Source
from train.evaluation import Evaluation
from train.loop import Training
from train.network import Network
from train.onnx_import import ImportedGraph
from train.plain_graph import PlainGraph
from train.recipe import Recipe

REPORT = "report.html"
EMBEDDER = "embedder.onnx"
QUANTISATION_BATCHES = 12


@dataclass(frozen=True)
class Run:
    """Trains an embedder, and writes it as a pack to the folder `out`."""

    base: Engine
    """The engine to tune, or to compare a new backbone with. Its detector goes into the pack."""
    settings: EngineSettings
    pack_store: PackStore
    recipe: Recipe
    out: Path
    progress: Progress
    note: Callable[[str], None]

    @property
    def scratch(self) -> Path:
        """The working folder. It holds faces, so it is private, and a finished run deletes it."""
        return self.out / "unfinished"

    def complete(self, sources: Sequence[Source]) -> dict[str, Any] | None:
        """Starts or resumes the run.

        Returns a summary on the first rank, and None on the others.
        """
        self._check_out_folder()
        faces.require_enough([source.person_id for source in sources])
        with ranks.joined(self.recipe.device) as rank:
            torch.manual_seed(self.recipe.seed)
            network = self._network()
            if rank.is_first:
                self._prepare(sources, rank.count)
            rank.wait_for_all()
            training, held_out = faces.split(self.scratch, sources, self.recipe.validation)
            progress = self.progress if rank.is_first else lambda *_: None
            loop = Training(network, training, self.recipe, rank, progress)
            network = loop.run(self.scratch / "checkpoint.pt")
        if not rank.is_first:
            return None
        summary = self._export_and_report(network, training, held_out, loop.losses)
        shutil.rmtree(self.scratch)
        return summary | {"device": str(rank.device), "ranks": rank.count}

    def _check_out_folder(self) -> None:
        if not re.fullmatch(PACK_NAME, self.out.name) or self.out.name in self.pack_store.names():
            raise EngineError(
                "The folder's name becomes the pack's, so it must be a new one, of up to 64 "
                "letters, digits, '.', '_' and '-'."
            )
        resuming = self.scratch.exists() and not (self.out / MANIFEST).exists()
        if self.out.exists() and not resuming and any(self.out.iterdir()):
            raise EngineError(f"{self.out} is not empty. Name another folder.")

    def _network(self) -> Network:
        model, pack, pack_store = self.recipe.model, self.base.pack, self.pack_store
        if model.backbone is None:
            return Network(
                ImportedGraph(PlainGraph.read(pack.embedder_path)),
                pack.manifest.embedder.preprocessing,
            )
        folders = [pack_store.models_dir] if pack_store.models_dir else []
        backbone = catalogue.build(model.backbone, model, folders, pack_store.downloads_dir)
        return Network(backbone, catalogue.preprocessing_of(model.backbone))

    def _prepare(self, sources: Sequence[Source], rank_count: int) -> None:
        """Aligns the photos. An earlier run's faces and checkpoint stay if their inputs match."""
        data = [(source.label, source.person_id) for source in sources], self.base.pack.manifest
        self.scratch.mkdir(mode=0o700, parents=True, exist_ok=True)
        for name, inputs in (
            ("labels.npy", data),
            ("checkpoint.pt", (data, self.recipe, rank_count)),
        ):
            stamp = self.scratch / f"{name}.of"
            digest = hashlib.sha256(repr(inputs).encode()).digest()
            if not stamp.exists() or stamp.read_bytes() != digest:
                (self.scratch / name).unlink(missing_ok=True)
                stamp.write_bytes(digest)
        if (self.scratch / "checkpoint.pt").exists():
            self.note("Resuming from the last checkpoint.")
        if not (self.scratch / "labels.npy").exists():
            faces.align_all(sources, self.scratch, self.progress, self.note)

    def _export_and_report(
        self, network: Network, training: FaceSet, held_out: FaceSet, losses: list[float]
    ) -> dict[str, Any]:
        path = self.scratch / EMBEDDER
        error = export.export(network, path, held_out.images_bgr(range(8)))
        with torch.no_grad():
            dimensions = network(torch.zeros(1, 3, SIDE_PX, SIDE_PX)).shape[1]
        evaluations = {"before": evaluation.evaluate(self.base, held_out, self.progress)}
        if self.recipe.int8:
            evaluations["float32"] = self._evaluate(
                self._pack(path, dimensions), held_out, "float32"
            )
            batches = Batches(training, self.recipe)
            images = torch.cat([batches[step][0][:16] for step in range(QUANTISATION_BATCHES)])
            float_path, path = path, self.scratch / "int8.onnx"
            export.quantise(float_path, path, images)
        pack = self._pack(path, dimensions)
        evaluations["after"] = after = self._evaluate(pack, held_out, "auto")

        verdict, reason = evaluation.verdict(evaluations["before"], after)
        facts = [
            f"Trained for {len(losses)} steps on {len(training)} faces",
            f"of {len(training.by_person)} people. Compared with {self.base.model_id},",
            f"and calibrated, on {len(held_out.by_person)} other people.",
            f"The export is within {error:.0e} of torch.",
        ]
        recipe_json = self.recipe.model_dump_json(indent=2)
        page = report.page(self.out.name, verdict, reason, facts, evaluations, losses, recipe_json)
        (self.out / REPORT).write_text(page, encoding="utf-8")

        curve = calibrate(
            after.templates, list(map(str, after.template_owners)), "held out in training"
        ).curve
        manifest = pack.manifest.model_copy(update={"calibration": curve})
        write_pack(self.out, manifest, {EMBEDDER: path, manifest.detector.file: pack.detector_path})
        return {
            "pack": str(self.out),
            "model": manifest.model_id,
            "report": str(self.out / REPORT),
            "verdict": verdict,
            "reason": reason,
            "steps": len(losses),
            **{label: _figures(each) for label, each in evaluations.items()},
        }

    def _pack(self, path: Path, dimensions: int) -> Pack:
        base, licence = self.base.pack.manifest, "that of your data"
        if self.recipe.model.backbone is None:
            licence = f"{base.embedder.licence}, and {licence}"
        embedder = EmbedderWeights(
            file=EMBEDDER,
            sha256=sha256_of(path),
            licence=licence,
            dimensions=dimensions,
            preprocessing=PREPROCESSING["raw"],
        )
        manifest = Manifest(
            name=self.out.name,
            detector=base.detector,
            embedder=embedder,
            restriction=base.restriction,
        )
        return replace(
            self.base.pack, manifest=manifest, embedder_path=path, cache_dir=self.scratch
        )

    def _evaluate(self, pack: Pack, held_out: FaceSet, precision: Any) -> Evaluation:
        engine = Engine.load(pack, self.settings.model_copy(update={"precision": precision}))
        return evaluation.evaluate(engine, held_out, self.progress)


def _figures(result: Evaluation) -> dict[str, float | None]:
    tars = {f"tar_{kind}": scores.tar() for kind, scores in result.scores.items()}
    figures = tars | {"ms_a_face": result.ms_a_face}
    return {key: None if np.isnan(value) else round(value, 4) for key, value in figures.items()}
