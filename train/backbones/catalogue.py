"""The backbones by name, and the weights that they start from."""

import pickle
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import nn

from engine.custom_pack import PREPROCESSING
from engine.errors import EngineError
from engine.packs.download import locate
from engine.packs.manifest import HubFile, Preprocessing, Weights
from train.backbones.inception import InceptionResNetV1
from train.backbones.iresnet import IResNet
from train.backbones.mobile import MobileFaceNet, MobileNetV1
from train.backbones.resnet import ResNet50
from train.recipe import Backbone, ModelRecipe

BACKBONES: dict[Backbone, Callable[[int, float], nn.Module]] = {
    "iresnet18": partial(IResNet, (2, 2, 2, 2)),
    "iresnet50": partial(IResNet, (3, 4, 14, 3)),
    "iresnet100": partial(IResNet, (3, 13, 30, 3)),
    "mobilefacenet": MobileFaceNet,
    "mobilenetv1": MobileNetV1,
    "inception_resnet_v1": InceptionResNetV1,
    "resnet50": ResNet50,
}
IMAGENET_RESNET50 = Weights(
    file="resnet50.a1_in1k.safetensors",
    sha256="773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb",
    licence="Apache-2.0",
    hub=HubFile(
        repository="timm/resnet50.a1_in1k",
        revision="767268603ca0cb0bfe326fa87277f19c419566ef",
        path="model.safetensors",
    ),
)


def preprocessing_of(backbone: Backbone) -> Preprocessing:
    return PREPROCESSING["imagenet" if backbone == "resnet50" else "arcface"]


def build(
    backbone: Backbone, recipe: ModelRecipe, folders: list[Path], downloads: Path
) -> nn.Module:
    """A new backbone, with the recipe's checkpoint, ImageNet's weights or random ones.

    ImageNet's weights are looked for in `folders`, or else downloaded to `downloads`.
    """
    network = BACKBONES[backbone](recipe.dimensions, recipe.dropout)
    if recipe.checkpoint_file:
        load_checkpoint(network, recipe.checkpoint_file)
    elif isinstance(network, ResNet50) and recipe.imagenet:
        [path] = locate([IMAGENET_RESNET50], folders, downloads)
        state = {k: v for k, v in _read(path).items() if not k.startswith("fc.")}
        network.trunk.load_state_dict(state)
    return network


def load_checkpoint(network: nn.Module, path: Path) -> None:
    state, wanted = _read(path), network.state_dict()
    misfits = [key for key in wanted if key not in state and "num_batches" not in key]
    misfits += [k for k, v in state.items() if k not in wanted or v.shape != wanted[k].shape]
    if misfits:
        raise EngineError(
            f"{path} does not fit this backbone and these dimensions: "
            f"{len(misfits)} tensors differ, such as {misfits[0]}."
        )
    network.load_state_dict(state, strict=False)


def _read(path: Path) -> dict[str, torch.Tensor]:
    try:
        state: Any = torch.load(path, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError, KeyError):
        state = None
    if isinstance(state, Mapping):
        state = state.get("state_dict", state)
    if not isinstance(state, Mapping) or not all(map(torch.is_tensor, state.values())):
        raise EngineError(
            f"{path} is not a file of tensors alone, and nothing else is safe to load. "
            "Save the model's state_dict()."
        )
    return {key.removeprefix("module."): value for key, value in state.items()}
