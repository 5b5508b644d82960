"""Building blocks that the networks share."""

from itertools import pairwise

from torch import Tensor, nn


def create_conv_block(
    input_channels: int,
    output_channels: int,
    kernel: int | tuple[int, int] = 3,
    stride: int | tuple[int, int] = 1,
    padding: int = 1,
) -> nn.Module:
    """Return a convolution with batch normalization and ReLU."""
    convolution = nn.Conv2d(input_channels, output_channels, kernel, stride, padding, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(output_channels), nn.ReLU())


def create_dense_stack(activation: type[nn.Module], *widths: int) -> nn.Sequential:
    """Return dense layers of `widths`, from the input's to the output's, with `activation` between them."""
    layers = [layer for pair in pairwise(widths) for layer in (nn.Linear(*pair), activation())]
    return nn.Sequential(*layers[:-1])


class SpaceToDepth(nn.Module):
    """Turns each block of pixels into the channels of one: XNNPACK convolves a single channel at half the speed."""

    def __init__(self, block_size: int) -> None:
        super().__init__()
        self.block_size = block_size

    def forward(self, images: Tensor) -> Tensor:
        count, height, width = images.shape
        row_count = height // self.block_size
        column_count = width // self.block_size
        blocks = images.reshape(count, row_count, self.block_size, column_count, self.block_size).transpose(2, 3)
        return blocks.reshape(count, row_count, column_count, -1).permute(0, 3, 1, 2)


class Flatten(nn.Module):
    """Flattens in TFLite's own order, channels last, which saves the device a transpose."""

    def forward(self, feature_maps: Tensor) -> Tensor:
        return feature_maps.permute(0, 2, 3, 1).flatten(1)
