"""Estimate the smooth lighting of a texture, and measure the banding that it causes in a repeat.

The field is fitted to the log ratios of nearby cells. A ratio that spans an edge between two
surfaces is an outlier and gets no weight, so a dark or bright object leaves no halo in the field.
"""

import math
from itertools import product

import torch
from torch import Tensor

from ..color.spaces import compute_luma
from ..image.alpha import premultiply_alpha
from ..image.arrays import downsample_area
from ..image.repeat import NO_REPEAT, Repeat
from ..image.resample import resize_image
from ..image.windows import Size

CELLS_PER_CONTROL, MIN_CELL_COUNT, MAX_CELL_COUNT = 3, 32, 96
LAGS = (2, 4, 8)  # The distances between compared cells.
BLACK_LEVEL = 0.02  # Bounds the logarithm, and with it the influence of noise in shadows.
ITERATION_COUNT = 8
# A residual above OUTLIER_RATIO times this quantile of the residuals at its lag is an edge.
NOISE_QUANTILE, OUTLIER_RATIO, MIN_NOISE = 0.35, 4.5, 0.001
# Ridge weights, per pair of cells. Gradients and vignetting are nearly free, local bumps are not.
CONTROL_PENALTY, POLYNOMIAL_PENALTY = 4e-3, 1e-6
BANDING_RADIUS = 0.2
MAX_INVISIBLE_DEVIATION = 0.04  # The standard deviation of the log brightness.


def estimate_lighting(image: Tensor, radius: float, repeat: Repeat) -> Tensor:
    """Return the log lighting of [1,C,H,W] `image` at a low resolution, seamless in `repeat`.

    The field has no feature smaller than `radius`, a fraction of the image's mean side.
    """
    height, width = image.shape[2:]
    spans = [side / math.sqrt(height * width) for side in (height, width)]
    cell_density = max(MIN_CELL_COUNT, CELLS_PER_CONTROL / radius)
    rows, columns = (
        min(side, MAX_CELL_COUNT, math.ceil(span * cell_density))
        for side, span in zip((height, width), spans, strict=True)
    )
    cells = downsample_area(premultiply_alpha(image), (rows, columns))[0].flatten(1).T
    coverage = cells[:, 3:] if image.shape[1] == 4 else torch.ones(len(cells), 1)
    values = (cells[:, :3] / coverage.clamp_min(1e-6) + BLACK_LEVEL).log()
    control_rows, control_columns = (
        min(math.ceil(count / CELLS_PER_CONTROL), max(1, round(span / radius)))
        for count, span in zip((rows, columns), spans, strict=True)
    )
    basis, penalties = _create_basis((control_rows, control_columns), (rows, columns), repeat)
    first, second, lags = _list_cell_pairs(rows, columns)
    pair_coverage = coverage[first] * coverage[second]
    is_visible = pair_coverage[:, 0] > 0
    first, second, lags = first[is_visible], second[is_visible], lags[is_visible]
    coefficients = _fit_robustly(
        basis[first] - basis[second],
        values[first] - values[second],
        pair_coverage[is_visible],
        lags,
        penalties,
    )
    field = basis @ coefficients
    field -= (field * coverage).sum(0) / coverage.sum().clamp_min(1e-6)
    return field.T.reshape(1, -1, rows, columns)


def measure_tile_banding(tile: Tensor, repeat: Repeat) -> float:
    """Return the unevenness of a [1,C,H,W] tile's lighting. Values up to about 1 are invisible."""
    field = estimate_lighting(tile, BANDING_RADIUS, NO_REPEAT)
    brightness = compute_luma(field.expand(-1, 3, -1, -1))
    # Variation across a border does not repeat.
    axes = [2] * (repeat.wraps_y or repeat.mirrored) + [3] * (repeat.wraps_x or repeat.mirrored)
    variation = brightness - brightness.mean(axes, keepdim=True)
    return float(variation.square().mean().sqrt()) / MAX_INVISIBLE_DEVIATION


def _create_basis(control_size: Size, size: Size, repeat: Repeat) -> tuple[Tensor, Tensor]:
    """Return [cells,K] basis functions and their [K] ridge weights.

    They are cubic splines that follow `repeat`, and quadratics along the axes that do not wrap.
    """
    impulses = torch.eye(math.prod(control_size)).view(1, -1, *control_size)
    splines = resize_image(impulses, size, repeat)[0].flatten(1)
    y, x = torch.meshgrid(*(torch.linspace(-1, 1, count) for count in size), indexing="ij")
    degrees = product(range(1 if repeat.wraps_y else 3), range(1 if repeat.wraps_x else 3))
    polynomials = torch.stack([(y**i * x**j).flatten() for i, j in degrees if i + j <= 2])
    penalties = [CONTROL_PENALTY * 16 / len(splines)] * len(splines)
    penalties += [POLYNOMIAL_PENALTY] * len(polynomials)
    return torch.cat([splines, polynomials]).T.contiguous(), torch.tensor(penalties)


def _list_cell_pairs(rows: int, columns: int) -> tuple[Tensor, Tensor, Tensor]:
    """Return both flat indices and the lag of each vertical and horizontal pair of cells."""
    indices = torch.arange(rows * columns).view(rows, columns)
    groups = [
        torch.stack([grid[lag:], grid[:-lag], torch.full_like(grid[lag:], lag)]).flatten(1)
        for lag, grid in product(LAGS, (indices, indices.T))
    ]
    first, second, lags = torch.cat(groups, 1)
    return first, second, lags


def _fit_robustly(
    design: Tensor, targets: Tensor, coverage: Tensor, lags: Tensor, penalties: Tensor
) -> Tensor:
    """Solve `design @ x = targets` by iteratively reweighted least squares (Tukey's biweight)."""
    coefficients = torch.zeros(design.shape[1], targets.shape[1])
    lag_masks = [lags == lag for lag in lags.unique()]
    for _ in range(ITERATION_COUNT):
        residuals = (targets - design @ coefficients).square().mean(1, keepdim=True).sqrt()
        for mask in lag_masks:
            residuals[mask] /= OUTLIER_RATIO * (
                residuals[mask].quantile(NOISE_QUANTILE) + MIN_NOISE
            )
        weights = (1 - residuals.square()).relu().square() * coverage
        weighted = design.T * (weights.T / weights.sum().clamp_min(1e-6))
        coefficients = torch.linalg.solve(weighted @ design + penalties.diag(), weighted @ targets)
    return coefficients
