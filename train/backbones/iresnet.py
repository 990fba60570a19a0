"""IResNet (Deng et al., 2019). Its tensors have the names that InsightFace's checkpoints use."""

from collections import OrderedDict

from torch import Tensor, nn

from train.backbones.layers import conv_bn, head

WIDTHS = (64, 128, 256, 512)
HEAD_NAMES = ("bn2", "flatten", "dropout", "fc", "features")


class Block(nn.Module):
    """A residual block that normalises its input first, and has no activation after the sum."""

    def __init__(self, before: int, width: int, stride: int) -> None:
        super().__init__()
        self.bn1 = nn.BatchNorm2d(before)
        self.conv1, self.bn2 = conv_bn(before, width, 3)
        self.prelu = nn.PReLU(width)
        self.conv2, self.bn3 = conv_bn(width, width, 3, stride)
        self.downsample = conv_bn(before, width, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        inner = self.prelu(self.bn2(self.conv1(self.bn1(x))))
        result: Tensor = self.bn3(self.conv2(inner)) + self.downsample(x)
        return result


class IResNet(nn.Sequential):
    """ArcFace's backbone. `depths` gives the number of blocks in each of the four stages."""

    def __init__(self, depths: tuple[int, ...], dimensions: int, dropout: float) -> None:
        stem = conv_bn(3, WIDTHS[0], 3, activation=nn.PReLU(WIDTHS[0]))
        layers = OrderedDict(zip(("conv1", "bn1", "prelu"), stem, strict=True))
        before = WIDTHS[0]
        for number, (width, depth) in enumerate(zip(WIDTHS, depths, strict=True), 1):
            rest = (Block(width, width, 1) for _ in range(depth - 1))
            layers[f"layer{number}"] = nn.Sequential(Block(before, width, 2), *rest)
            before = width
        layers.update(zip(HEAD_NAMES, head(before, 7, dimensions, dropout), strict=True))
        super().__init__(layers)
