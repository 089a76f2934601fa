"""Render a map of atlas positions, by blending the patches that overlap at each pixel."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from ..base.tensor_cache import cache_tensors
from ..image.repeat import WindowReader
from ..image.windows import crop_window
from .filters import apply_blur
from .positions import pad_offsets

ERROR_FLOOR = 3e-3
ERROR_EXPONENT = 0.7


@cache_tensors(32)
def _create_windows(
    stride: int, overlap: int, row_count: int, column_count: int, device: torch.device
) -> tuple[Tensor, Tensor]:
    """Return the Hann windows of the layers, along y and along x."""
    distances = torch.arange(overlap * stride).view(overlap, stride).flip(0) + 0.5
    window = (distances * (math.pi / (overlap * stride))).sin().square().to(device)
    return window.repeat(1, row_count), window.repeat(1, column_count)


@cache_tensors(32)
def _create_pixel_offsets(
    stride: int, row_count: int, column_count: int, width: int, device: torch.device
) -> tuple[Tensor, Tensor]:
    """Return each pixel's offset in an atlas of `width`: [rows,stride,1] for y, and a row for x."""
    y, x = (torch.arange(count * stride) - stride // 2 for count in (row_count, column_count))
    return (y * width).view(row_count, stride, 1).to(device), x.to(device)


def _split_layers(padded: Tensor, overlap: int) -> Tensor:
    """Return [...,overlap**2,rows,1,columns]: the tokens that cover each cell between centers."""
    height, width = (length - overlap + 1 for length in padded.shape[-2:])
    shifted = [
        padded[..., y : y + height, x : x + width] for y in range(overlap) for x in range(overlap)
    ]
    return torch.stack(shifted, -3)[..., None, :]


def _expand_columns(layers: Tensor, stride: int) -> Tensor:
    return layers[..., None].expand(*layers.shape, stride).flatten(-2)


def blend_patches(
    atlas: Tensor,
    positions: Tensor,
    stride: int,
    overlap: int = 2,
    reference: Tensor | None = None,
    color_shifts: Tensor | None = None,
) -> Tensor:
    """Return [B,C,H,W] pixels from the [1,C,h,w] `atlas`. Patches are `overlap` strides wide.

    A patch that is closer to `reference` gets more weight, which keeps the blend sharp.
    """
    offsets, _ = pad_offsets(positions, stride, atlas.shape[3], overlap // 2)
    layers, weights = _gather_layers(atlas, offsets, stride, overlap)
    if color_shifts is not None:
        padded = F.pad(color_shifts, (overlap // 2,) * 4, mode="replicate").transpose(0, 1)
        shifts = _expand_columns(_split_layers(padded, overlap), stride)
        layers.unflatten(3, (-1, stride)).add_(shifts)
    margin = stride // 2
    if reference is not None:
        target = F.pad(reference, (margin,) * 4, mode="replicate").transpose(0, 1)[:, :, None]
        errors = apply_blur((layers - target).square_().sum(0))
        weights = errors.add_(ERROR_FLOOR).log_().mul_(-ERROR_EXPONENT).exp_().mul_(weights)
    blended = layers.mul_(weights).sum(2).div_(weights.sum(-3))
    return blended.transpose(0, 1)[..., margin:-margin, margin:-margin]


def create_blend_reader(atlas: Tensor, positions: Tensor, stride: int) -> WindowReader:
    """Return a function that computes any window of `blend_patches(atlas, positions, stride)`."""
    width, margin = atlas.shape[3], stride // 2
    offsets, _ = pad_offsets(positions, stride, width, 1)

    def read_window(rows: range, columns: range) -> Tensor:
        # Cell n lies between the centers of tokens n and n + 1 of the padded map.
        y, x = (
            range((span.start + margin) // stride, (span.stop - 1 + margin) // stride + 2)
            for span in (rows, columns)
        )
        shifted = crop_window(offsets, y, x) + stride * (y.start * width + x.start)
        layers, weights = _gather_layers(atlas, shifted, stride, 2)
        pixels = layers.mul_(weights).sum(2).transpose(0, 1)  # These weights sum to 1.
        top, left = (
            rows.start + margin - y.start * stride,
            columns.start + margin - x.start * stride,
        )
        return pixels[..., top : top + len(rows), left : left + len(columns)]

    return read_window


def _gather_layers(
    atlas: Tensor, padded_offsets: Tensor, stride: int, overlap: int
) -> tuple[Tensor, Tensor]:
    """Return the [C,B,layers,H,W] overlapping patches, and their [layers,H,W] weights."""
    offsets = _split_layers(padded_offsets[:, 0], overlap)
    row_count, column_count = offsets.shape[2], offsets.shape[4]
    y, x = _create_pixel_offsets(stride, row_count, column_count, atlas.shape[3], atlas.device)
    indices = (_expand_columns(offsets, stride) + x) + y
    table = atlas[0].flatten(1)
    flat_indices = indices.clamp_(0, table.shape[1] - 1).view(1, -1).expand(len(table), -1)
    layers = table.gather(1, flat_indices).view(-1, *indices.shape).flatten(3, 4)
    y_windows, x_windows = _create_windows(stride, overlap, row_count, column_count, atlas.device)
    return layers, (y_windows[:, None, :, None] * x_windows[:, None]).flatten(0, 1)
