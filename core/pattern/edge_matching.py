"""Distinguish a design edge from a seam: a design edge recurs elsewhere in the tile."""

import torch
from torch import Tensor

MAX_EDGE_COUNT = 128
# Two edges are similar if the ratios of their lengths and steps are within these limits.
MAX_LENGTH_RATIO = 1.35
MAX_STEP_RATIO = 1.6
# Color tolerance: this fraction of the edge's contrast for similar steps, else EXACT_DISTANCE.
CONTRAST_FRACTION = 0.2
EXACT_DISTANCE = 2 / 255


def has_matching_edges(column_pair: Tensor, tile: Tensor, columns: Tensor, steps: Tensor) -> bool:
    """Return whether each side of the [C,H,2] `column_pair` matches a side of an edge in `tile`.

    Edge i of the [C,H,W] `tile` follows `columns[i]` and has the step `steps[i]`. Sides are matched
    separately because stripes in three or more colors have each transition only once.
    """
    sides, length, step = _compute_edge_descriptors(column_pair[:, :, None])
    if not len(columns) or not step:
        return False
    log_ratios = (steps / step).log().abs()
    nearest = log_ratios.argsort()[:MAX_EDGE_COUNT]
    candidates, lengths, _ = _compute_edge_descriptors(
        tile[:, :, columns[nearest, None] + torch.arange(2)]
    )
    is_similar = log_ratios[nearest].exp() <= MAX_STEP_RATIO
    tolerances = (CONTRAST_FRACTION * step / length * is_similar).clamp_min(EXACT_DISTANCE)
    distances = (candidates[..., None] - sides[:, :, None]).abs().amax(0).amin(1)
    is_comparable = (lengths / length).log().abs().exp() <= MAX_LENGTH_RATIO
    return bool(((distances <= tolerances[:, None]) & is_comparable[:, None]).any(0).all())


def _compute_edge_descriptors(column_pairs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Return descriptors of [C,H,N,2] edges that are invariant to a vertical shift.

    They are the color mean and standard deviation of both sides where they differ, [2C,N,2], the
    fraction of the height that each edge covers, [N], and the steps, [N].
    """
    row_steps = column_pairs.diff(dim=3).abs().mean(0)
    energy = row_steps.square()
    weights = energy / energy.sum(0).clamp_min(1e-12)
    means = (column_pairs * weights).sum(1)
    deviations = ((column_pairs - means[:, None]).square() * weights).sum(1).sqrt()
    steps = row_steps.mean(0)[:, 0]
    return torch.cat([means, deviations]), steps.square() / energy.mean(0)[:, 0], steps
