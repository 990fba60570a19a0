"""Margins for softmax losses. Each lowers the cosine between a face and its person's centre."""

import math

import torch
from torch import Tensor, nn

EDGE = 1e-6
"""The angle has no finite gradient at a cosine of 1 or -1."""

DEFAULT_MARGINS = {
    "arcface": 0.3,
    "cosface": 0.25,
    "sphereface": 1.35,
    "adaface": 0.4,
    "magface": 0.8,
}


def penalised(
    cosines: Tensor, factor: float, added: Tensor | float, lowered: Tensor | float
) -> Tensor:
    """cos(factor θ + added) - lowered, which must go on falling where the angle passes π."""
    angles = torch.acos(cosines.clamp(-1 + EDGE, 1 - EDGE))
    pushed = factor * angles + added
    # Past π, ArcFace has cos θ - m sin m. The second term keeps other margins from jumping up.
    at_pi = torch.as_tensor((math.pi - added) / factor).clamp(0, math.pi)
    extra = math.pi - at_pi
    beyond = cosines - torch.maximum(extra * torch.sin(extra), 1 + torch.cos(at_pi))
    return torch.where(pushed <= math.pi, torch.cos(pushed.clamp(min=0)), beyond) - lowered


class Margin(nn.Module):
    """Takes the own-centre cosines and the embeddings' lengths, and returns the new cosines."""

    def penalty(self, lengths: Tensor) -> Tensor:
        """An extra term for the loss, from the embeddings' lengths. Only MagFace has one."""
        return lengths.new_zeros(())


class Combined(Margin):
    """SphereFace multiplies the angle, ArcFace adds to it, and CosFace lowers the cosine."""

    def __init__(self, factor: float, added: float, lowered: float) -> None:
        super().__init__()
        self.margins = factor, added, lowered

    def forward(self, cosines: Tensor, lengths: Tensor) -> Tensor:
        return penalised(cosines, *self.margins)


class AdaFace(Margin):
    """Reads a short embedding as a poor view, and goes easy on those (Kim et al., 2022)."""

    SPREAD = 0.333
    MOMENTUM = 0.01
    moments: Tensor

    def __init__(self, margin: float) -> None:
        super().__init__()
        self.margin = margin
        self.register_buffer("moments", torch.zeros(2))

    def forward(self, cosines: Tensor, lengths: Tensor) -> Tensor:
        lengths = lengths.detach()
        now = torch.stack([lengths.mean(), lengths.std()])
        self.moments.copy_(self.moments.lerp(now, self.MOMENTUM) if self.moments.any() else now)
        mean, deviation = self.moments
        quality = ((lengths - mean) / (deviation + 1e-3) * self.SPREAD).clamp(-1, 1)
        return penalised(cosines, 1, -self.margin * quality, self.margin * (1 + quality))


class MagFace(Margin):
    """Rewards long embeddings, and asks a wider margin of them (Meng et al., 2021)."""

    LENGTHS = (10, 110)
    LEAST_SHARE = 0.45 / 0.8
    WEIGHT = 35

    def __init__(self, margin: float) -> None:
        super().__init__()
        self.margin = margin

    def forward(self, cosines: Tensor, lengths: Tensor) -> Tensor:
        short, long = self.LENGTHS
        along = (lengths.clamp(short, long) - short) / (long - short)
        added = self.margin * (self.LEAST_SHARE + along * (1 - self.LEAST_SHARE))
        return penalised(cosines, 1, added, 0)

    def penalty(self, lengths: Tensor) -> Tensor:
        lengths = lengths.clamp(*self.LENGTHS)
        return self.WEIGHT * (1 / lengths + lengths / self.LENGTHS[1] ** 2).mean()


def make_margin(
    kind: str, size: float | None, combined: tuple[float, float, float] | None
) -> Margin:
    """The margin for a kind of loss. `combined` overrides both the kind and the size."""
    if combined:
        return Combined(*combined)
    if kind not in DEFAULT_MARGINS:
        return Combined(1, 0, 0)
    size = DEFAULT_MARGINS[kind] if size is None else size
    if kind == "adaface":
        return AdaFace(size)
    if kind == "magface":
        return MagFace(size)
    margins = {"sphereface": (max(size, 1), 0, 0), "arcface": (1, size, 0), "cosface": (1, 0, size)}
    return Combined(*margins[kind])
