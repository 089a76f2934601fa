"""Tangent-space normals of a height map, stored as 0.5 + 0.5 * (x, y, z)."""

import math

import torch
from torch import Tensor

from ..base.progress import Progress, ignore_progress
from ..image.arrays import PIXELS_PER_BAND, allocate_image
from ..image.repeat import Repeat, read_pattern_window
from ..image.windows import expand_range, split_into_bands

NORMAL_FORMATS = ("opengl", "directx")


def compute_normals(
    height: Tensor,
    repeat: Repeat,
    depth: float,
    normal_format: str = NORMAL_FORMATS[0],
    progress: Progress = ignore_progress,
    out: Tensor | None = None,
) -> Tensor:
    """Return [1,H,W,3] unit normals of a [1,1,H,W] tile whose range is `depth` of its mean side."""
    row_count, column_count = height.shape[2:]
    out = allocate_image(1, row_count, column_count, 3) if out is None else out
    scale = depth * math.sqrt(row_count * column_count) / 2
    # OpenGL's y axis points up the image, and DirectX's down.
    y_scale = scale if normal_format == "opengl" else -scale
    columns = range(column_count)
    for rows in split_into_bands((range(row_count), columns), 2 * PIXELS_PER_BAND):
        padded = read_pattern_window(
            height, repeat, expand_range(rows, 1), expand_range(columns, 1)
        )
        x = (padded[0, 0, 1:-1, :-2] - padded[0, 0, 1:-1, 2:]).mul_(scale)
        y = (padded[0, 0, 2:, 1:-1] - padded[0, 0, :-2, 1:-1]).mul_(y_scale)
        z = x.square().addcmul_(y, y).add_(1).rsqrt_().mul_(0.5)
        torch.stack([x.mul_(z), y.mul_(z), z], 2, out=out[0, rows.start : rows.stop]).add_(0.5)
        progress(rows.stop / row_count)
    return out
