"""MobileNetV1 (Howard et al., 2017) and MobileFaceNet (Chen et al., 2018)."""

from torch import Tensor, nn

from train.backbones.layers import conv_bn, head


def _unit(before: int, after: int, side: int = 1, stride: int = 1) -> nn.Sequential:
    """Convolution, batch norm and PReLU. A 3x3 unit that keeps its width is depthwise."""
    groups = before if side == 3 and before == after else 1
    return conv_bn(before, after, side, stride, groups, nn.PReLU(after))


class MobileNetV1(nn.Sequential):
    """A plain stack of depthwise separable convolutions."""

    # Width and stride. The stem has no stride, as faces are half the side of ImageNet's pictures.
    STAGES = (
        (64, 1),
        (128, 2),
        (128, 1),
        (256, 2),
        (256, 1),
        (512, 2),
        *[(512, 1)] * 5,
        (1024, 2),
        (1024, 1),
    )

    def __init__(self, dimensions: int, dropout: float) -> None:
        layers, before = [_unit(3, 32, 3)], 32
        for width, stride in self.STAGES:
            layers += [_unit(before, before, 3, stride), _unit(before, width)]
            before = width
        super().__init__(*layers, head(before, 7, dimensions, dropout))


class Bottleneck(nn.Module):
    """An inverted residual block: widen, convolve depthwise, and narrow again."""

    def __init__(self, before: int, after: int, expansion: int, stride: int) -> None:
        super().__init__()
        wide = before * expansion
        self.body = nn.Sequential(
            _unit(before, wide), _unit(wide, wide, 3, stride), conv_bn(wide, after)
        )
        self._residual = stride == 1

    def forward(self, x: Tensor) -> Tensor:
        result: Tensor = self.body(x)
        return x + result if self._residual else result


class MobileFaceNet(nn.Sequential):
    """Inverted residual blocks, with a global depthwise convolution in place of pooling."""

    # Width, expansion, blocks, and the first block's stride.
    STAGES = ((64, 2, 5, 2), (128, 4, 1, 2), (128, 2, 6, 1), (128, 4, 1, 2), (128, 2, 2, 1))

    def __init__(self, dimensions: int, dropout: float) -> None:
        layers: list[nn.Module] = [_unit(3, 64, 3, 2), _unit(64, 64, 3)]
        before = 64
        for width, expansion, blocks, stride in self.STAGES:
            layers.append(Bottleneck(before, width, expansion, stride))
            layers += [Bottleneck(width, width, expansion, 1) for _ in range(blocks - 1)]
            before = width
        global_depthwise = nn.Conv2d(512, 512, 7, groups=512, bias=False)
        super().__init__(
            *layers, _unit(before, 512), global_depthwise, head(512, 1, dimensions, dropout)
        )
