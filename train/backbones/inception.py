"""Inception-ResNet-v1 (Szegedy et al., 2016), padded throughout to suit 112 pixels."""

import torch
from torch import Tensor, nn

from train.backbones.layers import conv_bn, head

Step = tuple[int, int | tuple[int, int]]
"""A convolution's width and side."""


def _path(before: int, *steps: Step, last_stride: int = 1) -> nn.Sequential:
    layers = []
    for number, (width, side) in enumerate(steps, 1):
        stride = last_stride if number == len(steps) else 1
        layers.append(conv_bn(before, width, side, stride, activation=nn.ReLU()))
        before = width
    return nn.Sequential(*layers)


class Residual(nn.Module):
    """Parallel paths of convolutions, merged, scaled and added to the input."""

    def __init__(self, width: int, scale: float, *paths: tuple[Step, ...]) -> None:
        super().__init__()
        self.paths = nn.ModuleList(_path(width, *steps) for steps in paths)
        self.merge = nn.Conv2d(sum(steps[-1][0] for steps in paths), width, 1)
        self._scale = scale

    def forward(self, x: Tensor) -> Tensor:
        merged = self.merge(torch.cat([path(x) for path in self.paths], 1))
        return torch.relu(x + self._scale * merged)


class Reduction(nn.Module):
    """Parallel paths that each halve the side, concatenated."""

    def __init__(self, width: int, *paths: tuple[Step, ...]) -> None:
        super().__init__()
        convolved = (_path(width, *steps, last_stride=2) for steps in paths)
        self.paths = nn.ModuleList([nn.MaxPool2d(3, 2, 1), *convolved])

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([path(x) for path in self.paths], 1)


class InceptionResNetV1(nn.Sequential):
    """FaceNet's backbone: three stages of residual blocks, with a reduction between each two."""

    def __init__(self, dimensions: int, dropout: float) -> None:
        a = ((32, 1),), ((32, 1), (32, 3)), ((32, 1), (32, 3), (32, 3))
        b = ((128, 1),), ((128, 1), (128, (1, 7)), (128, (7, 1)))
        c = ((192, 1),), ((192, 1), (192, (1, 3)), (192, (3, 1)))
        super().__init__(
            _path(3, (32, 3), last_stride=2),
            _path(32, (32, 3), (64, 3)),
            nn.MaxPool2d(3, 2, 1),
            _path(64, (80, 1), (192, 3), (256, 3), last_stride=2),
            *(Residual(256, 0.17, *a) for _ in range(5)),
            Reduction(256, ((384, 3),), ((192, 1), (192, 3), (256, 3))),
            *(Residual(896, 0.1, *b) for _ in range(10)),
            Reduction(
                896, ((256, 1), (384, 3)), ((256, 1), (256, 3)), ((256, 1), (256, 3), (256, 3))
            ),
            *(Residual(1792, 0.2, *c) for _ in range(5)),
            head(1792, 4, dimensions, dropout),
        )
