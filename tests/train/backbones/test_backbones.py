import os
from pathlib import Path

import numpy as np
import pytest
import torch
import torch.nn.functional as F  # noqa: N812

from engine.custom_pack import PREPROCESSING, add_pack
from engine.errors import EngineError
from engine.loading import Engine
from engine.packs.store import PackStore
from engine.settings import EngineSettings
from train import export
from train.backbones import catalogue
from train.dataset.batches import as_input
from train.loop import Training
from train.network import Network
from train.onnx_import import ImportedGraph
from train.plain_graph import PlainGraph
from train.ranks import Rank
from train.recipe import ModelRecipe, Recipe


def vectors_of(network, faces):
    with torch.no_grad():
        return F.normalize(network.eval()(as_input(faces))).numpy()


@pytest.mark.long
@pytest.mark.parametrize("name", catalogue.BACKBONES)
def test_each_trains_is_served_by_the_engine_and_can_be_tuned_again(
    name, split, models_dir, tmp_path
):
    dimensions = 128 if name.startswith("mobile") else 512
    model = {"backbone": name, "dimensions": dimensions, "imagenet": False}
    recipe = Recipe(
        model=model, optimiser={"steps": 2, "batch_size": 4, "kind": "sgd", "recalibrate_bn": True}
    )
    network = Network(
        catalogue.build(name, recipe.model, [], tmp_path), catalogue.preprocessing_of(name)
    )
    first = next(network.parameters()).clone()
    training = Training(network, split[0], recipe, Rank(0, 1, torch.device("cpu")), lambda *_: None)
    network = training.run(tmp_path / "checkpoint.pt")
    assert not torch.equal(next(network.parameters()), first)

    faces, path = split[1].images_bgr(range(3)), tmp_path / "embedder.onnx"
    export.export(network, path, faces)
    assert os.fsencode(Path(catalogue.__file__).parent) not in path.read_bytes()
    pack_store = PackStore(tmp_path, models_dir)
    add_pack(pack_store, "new", path, PREPROCESSING["raw"], None, "test")
    served = Engine.load(pack_store.open("new"), EngineSettings(device="cpu", precision="float32"))
    expected = vectors_of(network, faces)
    assert expected.shape == (3, dimensions)
    np.testing.assert_allclose(served.embedder.embed(faces), expected, atol=1e-4)
    again = Network(ImportedGraph(PlainGraph.read(path)), PREPROCESSING["raw"])
    np.testing.assert_allclose(vectors_of(again, faces), expected, atol=1e-4)
    for big in [*tmp_path.rglob("*.onnx"), tmp_path / "checkpoint.pt"]:
        big.unlink()


@pytest.mark.parametrize("channels", ["rgb", "bgr"])
def test_the_default_embedder_imports_as_the_engine_runs_it(engine, split, channels):
    steps = engine.pack.manifest.embedder.preprocessing.model_copy(update={"channels": channels})
    exact = Engine.load(engine.pack, EngineSettings(device="cpu", precision="float32"))
    faces = split[1].images_bgr(range(2))
    expected = exact.embedder.embed(faces if channels == "rgb" else [f[..., ::-1] for f in faces])
    found = vectors_of(
        Network(ImportedGraph(PlainGraph.read(engine.pack.embedder_path)), steps), faces
    )
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_an_export_that_differs_fails(split, tmp_path, monkeypatch):
    network = Network(
        torch.nn.Sequential(torch.nn.Conv2d(3, 8, 112), torch.nn.Flatten()),
        PREPROCESSING["arcface"],
    )
    monkeypatch.setattr(export, "_strip_metadata", lambda path: network.mean.add_(1))
    with pytest.raises(EngineError, match="differs from the trained one"):
        export.export(network, tmp_path / "a.onnx", split[1].images_bgr(range(3)))


def test_resnet50_starts_from_the_hubs_imagenet_weights(models_dir):
    try:
        network = catalogue.build("resnet50", ModelRecipe(backbone="resnet50"), [], models_dir)
    except EngineError as error:
        pytest.skip(str(error))
    assert network.trunk.layer4[2].bn3.num_batches_tracked > 10_000


@pytest.mark.parametrize("prefix", ["", "module."])
def test_checkpoints_load_with_or_without_the_prefix(tmp_path, prefix):
    saved, loaded = (catalogue.BACKBONES["mobilefacenet"](128, 0) for _ in range(2))
    torch.save(
        {prefix + key: value for key, value in saved.state_dict().items()}, tmp_path / "a.pt"
    )
    catalogue.load_checkpoint(loaded, tmp_path / "a.pt")
    assert all(map(torch.equal, saved.parameters(), loaded.parameters()))
    with pytest.raises(EngineError, match="does not fit"):
        catalogue.load_checkpoint(catalogue.BACKBONES["mobilefacenet"](512, 0), tmp_path / "a.pt")


def test_a_checkpoint_that_holds_objects_is_refused(tmp_path):
    torch.save(network := torch.nn.Linear(2, 2), tmp_path / "a.pt")
    with pytest.raises(EngineError, match="state_dict"):
        catalogue.load_checkpoint(network, tmp_path / "a.pt")
