"""Each optimized operation equals its PyTorch reference."""

import pytest
import torch
import torch.nn.functional as F
from images import make_noise

from styleloom.core.image.fast_ops import (
    apply_linear,
    concatenate_channels,
    shuffle_blocks,
    unshuffle_blocks,
    upsample_2x,
)

SHAPES = [(1, 1, 1, 1), (1, 3, 1, 7), (2, 12, 9, 1), (1, 16, 13, 22)]


@pytest.mark.parametrize("memory_format", [torch.contiguous_format, torch.channels_last])
@pytest.mark.parametrize("shape", SHAPES)
def test_upsample_2x_equals_bilinear_interpolation(shape, memory_format):
    image = make_noise(*shape).contiguous(memory_format=memory_format)
    expected = F.interpolate(image, scale_factor=2, mode="bilinear")
    torch.testing.assert_close(upsample_2x(image), expected)


@pytest.mark.parametrize("size", [(2, 2), (2, 10), (14, 2), (8, 12)])
def test_block_shuffles_equal_pixel_shuffle(size):
    image = make_noise(1, 3, *size)
    blocks = F.pixel_unshuffle(image, 2)
    assert torch.equal(unshuffle_blocks(image), blocks[0].flatten(1).T)
    assert torch.equal(shuffle_blocks(blocks.contiguous(memory_format=torch.channels_last)), image)


@pytest.mark.parametrize("shape", SHAPES)
def test_concatenate_channels_equals_cat(shape):
    tensors = make_noise(*shape), 1 - make_noise(*shape)
    assert torch.equal(concatenate_channels(tensors), torch.cat(tensors, 1))


@pytest.mark.parametrize("row_count", [1, 5, 3000])
def test_apply_linear_equals_linear(row_count):
    rows, matrix, bias = make_noise(row_count, 38), make_noise(64, 38), make_noise(64)
    torch.testing.assert_close(apply_linear(rows, matrix, bias), F.linear(rows, matrix, bias))
