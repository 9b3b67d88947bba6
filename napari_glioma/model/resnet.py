"""ResNet-18 and ResNet-34 under timm's names for their weights.

Importing timm takes longer than importing torch, and would double the wait before the first analysis. So the bundled
model's encoder does without it.
"""

from collections.abc import Sequence

from torch import Tensor, nn

BLOCKS = {"resnet18": (2, 2, 2, 2), "resnet34": (3, 4, 6, 3)}
_WIDTHS = (64, 64, 128, 256, 512)


class ResNet(nn.Module):
    """Gives the feature maps of `stages`, where 0 is the stem's. Later layers are left out."""

    def __init__(self, blocks: Sequence[int], stages: Sequence[int]) -> None:
        super().__init__()
        self.stages = sorted({range(len(_WIDTHS))[stage] for stage in stages})
        self.channels = sum(_WIDTHS[stage] for stage in self.stages)
        self.conv1, self.bn1, self.act1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False), nn.BatchNorm2d(64), nn.ReLU()
        self.maxpool = nn.MaxPool2d(3, 2, 1)
        for stage in range(1, self.stages[-1] + 1):
            before, width = _WIDTHS[stage - 1 : stage + 1]
            rest = (_Block(width, width) for _ in range(blocks[stage - 1] - 1))
            self.add_module(f"layer{stage}", nn.Sequential(_Block(before, width), *rest))

    def forward(self, x: Tensor) -> list[Tensor]:
        maps = [self.act1(self.bn1(self.conv1(x)))]
        for stage in range(1, self.stages[-1] + 1):
            maps.append(self.get_submodule(f"layer{stage}")(self.maxpool(maps[0]) if stage == 1 else maps[-1]))
        return [maps[stage] for stage in self.stages]


class _Block(nn.Module):
    def __init__(self, before: int, width: int) -> None:
        super().__init__()
        stride = width // before
        self.conv1, self.bn1 = nn.Conv2d(before, width, 3, stride, 1, bias=False), nn.BatchNorm2d(width)
        self.conv2, self.bn2 = nn.Conv2d(width, width, 3, 1, 1, bias=False), nn.BatchNorm2d(width)
        self.act1, self.act2 = nn.ReLU(), nn.ReLU()
        shrinking = (nn.Conv2d(before, width, 1, stride, bias=False), nn.BatchNorm2d(width)) if stride > 1 else ()
        self.downsample = nn.Sequential(*shrinking)

    def forward(self, x: Tensor) -> Tensor:
        return self.act2(self.bn2(self.conv2(self.act1(self.bn1(self.conv1(x))))) + self.downsample(x))
