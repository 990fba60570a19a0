"""Training steps in each precision, on random faces: the first loss, its fall, and the speed."""

from collections.abc import Callable
from copy import deepcopy
from functools import partial

import torch
import torch.nn.functional as F  # noqa: N812
from torch import Tensor, nn

from bench.gpu.in_torch import device_of
from bench.gpu.options import CannotRunError, Options, Results
from train.backbones.iresnet import IResNet
from train.backbones.layers import conv_bn, head
from train.backbones.mobile import MobileFaceNet
from train.losses.margins import make_margin
from train.precision import Precision, has_bfloat16

DIMENSIONS = 128
SCALE = 32
MAX_ERROR = 0.02
"""How far the first loss may lie from that of float32 on the CPU, as a share of it."""

HALVES = {"float32": None, "bfloat16": torch.bfloat16, "float16": torch.float16}
STEPS = 20
"""Scaled float16 skips its first few steps, until it has found a scale that does not overflow."""

BACKBONES: dict[str, Callable[[], nn.Module]] = {
    "mobilefacenet": partial(MobileFaceNet, DIMENSIONS, 0),
    "iresnet50": partial(IResNet, (3, 4, 14, 3), DIMENSIONS, 0),
}


def one_layer() -> nn.Module:
    return nn.Sequential(nn.AvgPool2d(16), *conv_bn(3, 8, 1), *head(8, 7, DIMENSIONS, 0))


class Learner(nn.Module):
    """A backbone with an ArcFace loss, for a batch that has one face of each person."""

    def __init__(self, backbone: nn.Module, people: int) -> None:
        super().__init__()
        self.backbone, self.margin = backbone, make_margin("arcface", None, None)
        self.centres = nn.Parameter(torch.randn(people, DIMENSIONS))

    def forward(self, images: Tensor) -> Tensor:
        embeddings = self.backbone(images).float()
        with torch.autocast(images.device.type, enabled=False):
            cosines = F.normalize(embeddings) @ F.normalize(self.centres).T
            own = self.margin(cosines.diagonal(), embeddings.norm(dim=1))
            labels = torch.arange(len(images), device=images.device)
            return F.cross_entropy(cosines.diagonal_scatter(own) * SCALE, labels)


def run(options: Options) -> Results:
    device, faces = device_of(options), 64 if options.on_gpu else 8
    backbones = {"one_layer": one_layer} if options.quick else BACKBONES
    names = [name for name in backbones if options.only in name]
    if not names:
        raise CannotRunError(f"the backbones are {', '.join(backbones)}")
    for name in names:
        torch.manual_seed(0)
        images = F.interpolate(torch.randn(faces, 3, 14, 14), 112, mode="bilinear")
        start = Learner(backbones[name](), faces)
        with torch.no_grad():
            expected = float(deepcopy(start)(images))
        for label, half in HALVES.items():
            if half is torch.bfloat16 and not has_bfloat16(device):
                continue
            precision = Precision(device, mixed=half is not None, half=half)
            step = _stepper(deepcopy(start).to(device), images.to(device), precision)
            first, *_, last = (step() for _ in range(STEPS))
            agrees = abs(first - expected) <= MAX_ERROR * expected and last < 0.9 * first
            yield (
                agrees,
                f"{name}, {label}: first loss {first:.3f} ({expected:.3f} on the CPU), "
                f"{last:.3f} after {STEPS} steps; "
                f"{faces * options.calls_a_second(step):.0f} faces a second (batch {faces})",
            )


def _stepper(learner: Learner, images: Tensor, precision: Precision) -> Callable[[], float]:
    optimiser = torch.optim.AdamW(learner.parameters(), 1e-3)

    def step() -> float:
        with precision.forward_pass():
            loss: Tensor = learner(images)
        precision.descend(loss, learner, optimiser)
        return loss.item()

    return step
