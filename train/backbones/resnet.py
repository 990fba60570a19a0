"""ResNet-50 (He et al., 2015). The trunk's tensors have the names that ImageNet checkpoints use."""

from collections import OrderedDict

import torch
from torch import Tensor, nn

from train.backbones.layers import conv_bn, head

# Inner width, blocks, and the first block's stride.
STAGES = ((64, 3, 1), (128, 4, 2), (256, 6, 2), (512, 3, 2))
EXPANSION = 4


class Bottleneck(nn.Module):
    """A residual block that narrows, convolves 3x3, and widens again."""

    def __init__(self, before: int, inner: int, stride: int) -> None:
        super().__init__()
        after = inner * EXPANSION
        self.conv1, self.bn1 = conv_bn(before, inner)
        self.conv2, self.bn2 = conv_bn(inner, inner, 3, stride)
        self.conv3, self.bn3 = conv_bn(inner, after)
        self.downsample = conv_bn(before, after, 1, stride) if before != after else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        inner = torch.relu(self.bn2(self.conv2(torch.relu(self.bn1(self.conv1(x))))))
        return torch.relu(self.bn3(self.conv3(inner)) + self.downsample(x))


class ResNet50(nn.Sequential):
    """The standard trunk, which can start from ImageNet's weights, under an embedding head."""

    trunk: nn.Sequential

    def __init__(self, dimensions: int, dropout: float) -> None:
        stem = [*conv_bn(3, 64, 7, 2, activation=nn.ReLU()), nn.MaxPool2d(3, 2, 1)]
        layers = OrderedDict(zip(("conv1", "bn1", "relu", "maxpool"), stem, strict=True))
        before = 64
        for number, (inner, blocks, stride) in enumerate(STAGES, 1):
            rest = (Bottleneck(inner * EXPANSION, inner, 1) for _ in range(blocks - 1))
            layers[f"layer{number}"] = nn.Sequential(Bottleneck(before, inner, stride), *rest)
            before = inner * EXPANSION
        parts = OrderedDict(trunk=nn.Sequential(layers), head=head(before, 4, dimensions, dropout))
        super().__init__(parts)  # type: ignore[arg-type]
