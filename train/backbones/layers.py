"""Layers that the backbones share."""

from torch import nn


def conv_bn(
    before: int,
    after: int,
    side: int | tuple[int, int] = 1,
    stride: int = 1,
    groups: int = 1,
    activation: nn.Module | None = None,
) -> nn.Sequential:
    """Convolution, batch norm and any activation. Only the stride changes the size."""
    height, width = (side, side) if isinstance(side, int) else side
    padding = (height // 2, width // 2)
    conv = nn.Conv2d(before, after, (height, width), stride, padding, groups=groups, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(after), *([activation] if activation else []))


def head(channels: int, side: int, dimensions: int, dropout: float) -> nn.Sequential:
    """The layers from a feature map to the embedding: batch norm, dropout, dense, batch norm.

    It reads the whole map without pooling, since on an aligned face position matters.
    """
    return nn.Sequential(
        nn.BatchNorm2d(channels),
        nn.Flatten(),
        nn.Dropout(dropout),
        nn.Linear(channels * side * side, dimensions),
        nn.BatchNorm1d(dimensions),
    )
