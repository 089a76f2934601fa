"""Map colors between inks, so that blends, shading and texture carry over to the new inks.

A color is split into a mixture of the source inks, a shade or tint of that mixture, and a residual
hue. The same mixture and shade of the target inks gives the result. The mixture's weights are
maximum entropy coordinates (Hormann and Sukumar, 2008), with a soft constraint in place of their
exact one, since a color may lie outside the inks' convex hull.
"""

from collections.abc import Callable

import numpy as np
import torch
import torch.nn.functional as F

from .codes import pack_rgb, unpack_rgb

LUMA_WEIGHTS = np.array([0.299, 0.587, 0.114], np.float32)
# Luma and two color differences. Luma counts most, so that a hue outside the inks' hull becomes a
# mixture of equal lightness, and not a gray shade of the nearest ink.
MIXTURE_BASIS = np.stack([6 * LUMA_WEIGHTS, *(np.eye(3, dtype=np.float32)[::2] - LUMA_WEIGHTS)])
# The standard deviation of the constraint that the mixture equals the color, in that basis.
MIXTURE_TOLERANCE = 0.02
NEWTON_STEP_COUNT = 20
MAX_LOG_WEIGHT = 0.5
# The residual hue belongs to the source palette, and vanishes once the inks move this far in RGB.
RESIDUAL_HUE_RANGE = 0.2
MAX_SHADING_GAIN = 1.5
GRID_SIDE = 33


def create_color_map(
    source_inks: np.ndarray, target_inks: np.ndarray, color_count: int
) -> Callable[[np.ndarray], np.ndarray]:
    """Return a map of packed colors that is exact at `source_inks`.

    It is the identity if no ink changes. A large `color_count` is interpolated from a grid.
    """
    source, target = unpack_rgb(source_inks), unpack_rgb(target_inks)
    offset_grid = None
    if color_count > GRID_SIDE**3:
        nodes = np.indices((GRID_SIDE,) * 3, np.float32).reshape(3, -1).T / (GRID_SIDE - 1)
        offset_grid = (_map_rgb(nodes, source, target) - nodes).reshape(*(GRID_SIDE,) * 3, 3)

    def map_colors(colors: np.ndarray) -> np.ndarray:
        rgb = unpack_rgb(colors)
        mapped = pack_rgb(
            _map_rgb(rgb, source, target)
            if offset_grid is None
            else rgb + _interpolate_grid(offset_grid, rgb)
        )
        for source_ink, target_ink in zip(source_inks, target_inks, strict=True):
            mapped[colors == source_ink] = target_ink
        return mapped

    return map_colors


def select_anchors(source_inks: np.ndarray, target_inks: np.ndarray) -> np.ndarray:
    """Return one index per distinct target: that of its source ink nearest in luma.

    Mapping several inks to one target would flatten the shading between them.
    """
    differences = np.abs((unpack_rgb(source_inks) - unpack_rgb(target_inks)) @ LUMA_WEIGHTS)
    order = np.argsort(differences, kind="stable")
    return order[np.unique(target_inks[order], return_index=True)[1]]


def compute_residual_gains(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Return the fraction of the residual hue that remains around each of the [K,3] inks."""
    distances = np.linalg.norm(target - source, axis=1)
    # An unchanged ink keeps the hues around it only if most inks are unchanged.
    return (1 - np.maximum(distances, np.median(distances)) / RESIDUAL_HUE_RANGE).clip(0, 1)


def _map_rgb(rgb: np.ndarray, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    weights = _compute_mixture_weights(rgb, source)
    source_mix, target_mix = source.T @ weights, target.T @ weights
    shading = LUMA_WEIGHTS @ (rgb.T - source_mix)
    # A shade moves toward black and a tint toward white, so neither clips.
    pole = (shading > 0).astype(np.float32)
    source_range, target_range = (
        np.abs(pole - LUMA_WEIGHTS @ mix) + 1e-6 for mix in (source_mix, target_mix)
    )
    source_shaded = source_mix + (pole - source_mix) * (np.abs(shading) / source_range)
    target_shaded = target_mix + (pole - target_mix) * (
        np.abs(shading) / np.maximum(source_range, target_range / MAX_SHADING_GAIN)
    )
    residual_gain = compute_residual_gains(source, target) @ weights
    return (target_shaded + residual_gain * (rgb.T - source_shaded)).T


def _compute_mixture_weights(rgb: np.ndarray, inks: np.ndarray) -> np.ndarray:
    """Return [K,N] convex weights of [K,3] `inks` whose mixture is near each of [N,3] `rgb`."""
    colors = np.ascontiguousarray(rgb.T)
    logits = -np.log(np.square(colors - inks[..., None]).sum(1) + 1e-9)
    colors, inks = MIXTURE_BASIS @ colors, inks @ MIXTURE_BASIS.T
    products = (inks[:, :, None] * inks[:, None]).reshape(-1, 9).T
    multipliers, variance = np.zeros_like(colors), np.float32(MIXTURE_TOLERANCE**2)
    ridge = variance * np.eye(3, dtype=np.float32)[..., None]
    weights = _compute_softmax(logits)
    for _ in range(NEWTON_STEP_COUNT):
        mean = inks.T @ weights
        hessian = (products @ weights).reshape(3, 3, -1) - mean[:, None] * mean + ridge
        step = _solve_symmetric(hessian, colors - mean - variance * multipliers)
        logit_step = inks @ step - (mean * step).sum(0)
        # Damp the step so that no weight grows past exp(MAX_LOG_WEIGHT), before normalization.
        scale = 1 / np.maximum(1, (logit_step / (MAX_LOG_WEIGHT - np.log(weights))).max(0))
        multipliers += scale * step
        logits += scale * logit_step
        weights = _compute_softmax(logits)
    return weights


def _compute_softmax(logits: np.ndarray) -> np.ndarray:
    exponentials = np.exp(np.maximum(logits - logits.max(0), -30))  # The floor avoids denormals.
    return exponentials / exponentials.sum(0)


def _solve_symmetric(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Solve [3,3,N] systems for [3,N] `vectors` by cofactors, 10 times as fast as LAPACK."""
    (a, b, c), (_, d, e), (_, _, f) = matrices
    xx, xy, xz = d * f - e * e, c * e - b * f, b * e - c * d
    yy, yz, zz = a * f - c * c, b * c - a * e, a * d - b * b
    x, y, z = vectors / (a * xx + b * xy + c * xz)
    return np.stack([xx * x + xy * y + xz * z, xy * x + yy * y + yz * z, xz * x + yz * y + zz * z])


def _interpolate_grid(grid: np.ndarray, rgb: np.ndarray) -> np.ndarray:
    volume = torch.from_numpy(grid).permute(3, 2, 1, 0)[None]
    points = torch.from_numpy(2 * rgb - 1)[None, None, None]
    return F.grid_sample(volume, points, align_corners=True)[0, :, 0, 0].T.numpy()
