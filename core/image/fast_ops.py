"""Faster equivalents of standard PyTorch operations."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

CHANNELS_LAST = torch.channels_last


def apply_linear(rows: Tensor, matrix: Tensor, bias: Tensor) -> Tensor:
    """Return `rows @ matrix.T + bias`, optimized for many rows of few features."""
    if not rows.is_cpu:  # A CUDA convolution would use TF32, with a 10-bit mantissa.
        return F.linear(rows, matrix, bias)
    # On the CPU, a 1x1 convolution is twice as fast as a matmul.
    pixels = rows[None, None].permute(0, 3, 1, 2)
    return F.conv2d(pixels, matrix[..., None, None], bias)[0, :, 0].T


def blend_rows(table: Tensor, indices: Tensor, weights: Tensor) -> Tensor:
    """Return `(table[indices] * weights[..., None]).sum(1)` for [N,K] `indices` and `weights`."""
    if table.is_mps:  # Most versions of the MPS backend lack embedding_bag.
        return (F.embedding(indices, table) * weights[..., None]).sum(1)
    offsets = torch.arange(
        0, indices.numel(), indices.shape[1], dtype=indices.dtype, device=table.device
    )
    return F.embedding_bag(
        indices.flatten(), table, offsets, mode="sum", per_sample_weights=weights.flatten()
    )


def flatten_pixels(features: Tensor) -> Tensor:
    """Convert [1,C,H,W] to [H*W,C]. A memory-format conversion is the fastest transpose."""
    return features.contiguous(memory_format=CHANNELS_LAST)[0].flatten(1).T


def concatenate_channels(tensors: Sequence[Tensor]) -> Tensor:
    """Return `torch.cat(tensors, 1)` as channels-last, transposed by row for cache locality."""
    rows = torch.cat([x.transpose(1, 2) for x in tensors], 2)
    pixels = rows.flatten(0, 1)[:, :, None].contiguous(memory_format=CHANNELS_LAST)
    return pixels[:, :, 0].unflatten(0, rows.shape[:2]).transpose(1, 2)


def shuffle_blocks(blocks: Tensor) -> Tensor:
    """Return `pixel_shuffle(blocks, 2)`, optimized for channels-last float32."""
    if blocks.requires_grad or blocks.stride(1) != 1 or 1 in blocks.shape[2:]:
        return F.pixel_shuffle(blocks, 2)
    # Copy two adjacent float32 values as one int64.
    pairs = blocks.permute(0, 2, 3, 1).view(torch.int64).unflatten(3, (-1, 2))
    return pairs.permute(0, 3, 1, 4, 2).flatten(2, 3).contiguous().view(torch.float32)


def unshuffle_blocks(image: Tensor) -> Tensor:
    """Return one row per 2x2 block of float32 [1,C,H,W]: the inverse of `shuffle_blocks`."""
    pairs = image[0].contiguous().view(torch.int64).unflatten(1, (-1, 2))
    rows = pairs.transpose(0, 1).flatten(1, 2)[:, :, None].contiguous(memory_format=CHANNELS_LAST)
    return rows.movedim(1, 3).flatten(0, 2).view(torch.float32)


def upsample_2x(image: Tensor) -> Tensor:
    """Upsample bilinearly, one axis at a time. On the CPU, it is 3x as fast as `interpolate`."""
    memory_format = CHANNELS_LAST if image.stride(1) == 1 else torch.contiguous_format
    for axis in (3, 2):
        shape = [length * (2 if index == axis else 1) for index, length in enumerate(image.shape)]
        upsampled = torch.empty(
            shape, dtype=image.dtype, device=image.device, memory_format=memory_format
        )
        source, target = image.transpose(axis, 3), upsampled.transpose(axis, 3)
        torch.lerp(source[..., :-1], source[..., 1:], 0.25, out=target[..., 1:-1:2])
        torch.lerp(source[..., 1:], source[..., :-1], 0.25, out=target[..., 2::2])
        target[..., 0], target[..., -1] = source[..., 0], source[..., -1]
        image = upsampled
    return image
