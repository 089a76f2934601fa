"""Blend the matched patches into a canvas, four coarse and four fine ones per pixel."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from ..base.tensor_cache import cache_tensors
from ..image.fast_ops import blend_rows, flatten_pixels, shuffle_blocks
from ..image.filters import downsample_2x, upsample_bilinear
from .atlas import LEVELS, Atlas
from .descriptors import POSITION_STRIDE
from .matching import Matches

FINE_CELL = LEVELS[-1].cell
TAPER_POWER = 2.5
PRIORITY_WEIGHT = 4.0
COLOR_TOLERANCE = 0.025
FLAT_TOLERANCE = 0.06
EXCESS_ACTIVITY_COST = 2.0
FLAT_ACTIVITY = 0.7
FLAT_SLOPE = 12


class Overlaps(NamedTuple):
    """For each 2x2 block of the canvas, eight atlas blocks and their weights: [8,H/2,W/2]."""

    blocks: Tensor
    weights: Tensor


def compute_overlaps(
    matches: Matches, rows: range, columns: range, guide: Tensor, atlas: Atlas
) -> Overlaps:
    """Favor the patch nearest to `guide`, so that seams follow the content."""
    grids = (matches.coarse, LEVELS[0].cell), (matches.fine, FINE_CELL)
    positions = torch.cat(
        [
            _get_covering_indices(grid, cell, rows, columns, 4, atlas.row_stride)
            for grid, cell in grids
        ]
    )
    attributes = atlas.attributes.index_select(1, positions.flatten()).view(5, *positions.shape)
    activity = matches.activity[
        rows.start // 4 : rows.stop // 4, columns.start // 4 : columns.stop // 4
    ]
    # Flat areas favor coarse patches, which show whole strokes.
    flatness = (FLAT_SLOPE * (FLAT_ACTIVITY - activity)).clamp_(-12, 4)
    tolerance = COLOR_TOLERANCE + FLAT_TOLERANCE * flatness.sigmoid()
    logits = (
        attributes[:3]
        .sub_(downsample_2x(downsample_2x(guide))[0, :, None])
        .square_()
        .sum(0)
        .div_(-tolerance)
    )
    logits.add_(attributes[4], alpha=PRIORITY_WEIGHT)
    logits[:4] += flatness
    # Penalize a patch with far more activity than the content, such as lettering in a sky.
    logits.sub_(attributes[3].sub_(activity).clamp_min_(0).square_(), alpha=EXCESS_ACTIVITY_COST)

    logits = upsample_bilinear(logits[None], 2)[0]
    blocks = []
    for (grid, cell), level_logits in zip(grids, logits.unflatten(0, (2, 2, 2)), strict=True):
        y, x = (_get_log_taper(span, cell, logits.device) for span in (rows, columns))
        level_logits.add_(y[:, None, :, None]).add_(x[:, None])
        blocks.append(_get_covering_indices(grid, cell, rows, columns, 2, atlas.row_stride))
    # The floor avoids denormal numbers, which are very slow.
    weights = logits.sub_(logits.amax(0)).clamp_min_(-20).exp_()
    return Overlaps(torch.cat(blocks), weights.div_(weights.sum(0)))


def render_canvas(overlaps: Overlaps, blocks: Tensor) -> Tensor:
    canvas = blend_rows(blocks, *(flatten_pixels(x[None]) for x in overlaps))
    return shuffle_blocks(canvas.view(1, *overlaps.blocks.shape[1:], -1).permute(0, 3, 1, 2))


def get_match_colors(matches: Matches, atlas: Atlas) -> Tensor:
    """Return the [1,3,rows,columns] color at the center of each fine patch."""
    centers = _convert_positions(matches.fine + atlas.row_stride + 1, 4, atlas.row_stride)
    return atlas.attributes[None, :3, centers]


def _convert_positions(positions: Tensor, stride: int, row_stride: int) -> Tensor:
    """Return the indices of `positions` in a table of the atlas at `stride`."""
    factor = POSITION_STRIDE // stride
    return factor * (positions + positions // row_stride * (row_stride * (factor - 1)))


@cache_tensors(32)
def _get_covering_corners(
    span: range, cell: int, stride: int, device: torch.device
) -> tuple[Tensor, Tensor]:
    """Return the two corners whose windows cover every `stride`th line, and its offsets."""
    lines = torch.arange(span.start, span.stop, stride, device=device)
    # Even corner first, so that a layer changes patch only where its taper is zero.
    corners = torch.stack([(lines // cell + 1) // 2 * 2, lines // cell // 2 * 2 + 1])
    return corners, (lines - (corners - 1) * cell) // stride


@cache_tensors(16)
def _get_log_taper(span: range, cell: int, device: torch.device) -> Tensor:
    _, offsets = _get_covering_corners(span, cell, 2, device)
    return TAPER_POWER * ((offsets + 0.5) * (math.pi / cell)).sin().log()


def _get_covering_indices(
    grid: Tensor, cell: int, rows: range, columns: range, stride: int, row_stride: int
) -> Tensor:
    """Return the four atlas indices, at `stride`, that cover each area of that size."""
    grid, row_stride = (
        _convert_positions(grid, stride, row_stride),
        POSITION_STRIDE // stride * row_stride,
    )
    (corner_rows, y), (corner_columns, x) = (
        _get_covering_corners(span, cell, stride, grid.device) for span in (rows, columns)
    )
    row_entries = (grid[:, corner_columns] + x).int()
    entries = row_entries.index_select(0, corner_rows.flatten()).unflatten(0, corner_rows.shape)
    return entries.add_((y * row_stride).int()[..., None, None]).transpose(1, 2).flatten(0, 1)
