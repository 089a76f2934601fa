"""Recolor the antialiased edges of flat art as blends of the two inks that meet there.

By color alone, a blend of black and white equals a gray ink, and would take its new color.
"""

import numpy as np

from ..base.progress import Progress
from ..image.arrays import run_in_bands
from .codes import convert_to_lab, pack_rgb, unpack_rgb
from .tonal_map import compute_residual_gains

# In pixels. The inks within the last radius take priority.
SEARCH_RADII = (5, 3)
# A blend's maximum RGB distance from the segment between its inks, which allows for JPEG noise.
MAX_BLEND_ERROR = 0.15
MAX_NOISE = 0.06  # The same, inside a single ink.


def recolor_edges_(
    result: np.ndarray,
    colors: np.ndarray,
    labels: np.ndarray,
    source_inks: np.ndarray,
    target_inks: np.ndarray,
    progress: Progress,
) -> None:
    """Overwrite the blends in [H,W] `result`. `labels` indexes the source ink nearest `colors`."""
    import cv2  # Slow to import, and the host loads this module at start-up.

    order = np.argsort(convert_to_lab(source_inks)[:, 0])
    source, target = unpack_rgb(source_inks[order]), unpack_rgb(target_inks[order])
    gains = compute_residual_gains(source, target)
    label_to_rank = np.zeros(256, np.uint8)
    label_to_rank[order] = np.arange(1, len(order) + 1)  # 0 and 255 mean no ink.

    def recolor_band(band: slice) -> None:
        top = max(0, band.start - max(SEARCH_RADII) - 1)
        ranks = cv2.LUT(labels[top : band.stop + max(SEARCH_RADII) + 1], label_to_rank)
        interior = np.s_[band.start - top : band.stop - top]
        is_solid = cv2.morphologyEx(ranks, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) == 0
        is_inexact = colors[band] != source_inks.take(labels[band])
        for radius in SEARCH_RADII:
            kernel = np.ones((2 * radius + 1,) * 2, np.uint8)
            darkest = cv2.erode(np.where(is_solid, ranks, 255), kernel)[interior]
            lightest = cv2.dilate(ranks * is_solid, kernel)[interior]
            edges = np.flatnonzero((darkest <= lightest) & is_inexact)
            dark, light = darkest.take(edges) - 1, lightest.take(edges) - 1
            span = source[light] - source[dark]
            offset = unpack_rgb(colors[band].take(edges)) - source[dark]
            fraction = (_dot_rows(offset, span) / (_dot_rows(span, span) + 1e-9)).clip(0, 1)[
                :, None
            ]
            residual = offset - fraction * span
            blend = target[dark] + fraction * (target[light] - target[dark])
            blend += np.minimum(gains[dark], gains[light])[:, None] * residual
            is_blend = (
                _dot_rows(residual, residual)
                < np.where(dark < light, MAX_BLEND_ERROR, MAX_NOISE) ** 2
            )
            result[band].put(edges[is_blend], pack_rgb(blend[is_blend]))

    run_in_bands(recolor_band, len(labels), len(labels.T), min_rows=64, progress=progress)


def _dot_rows(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("nc,nc->n", first, second)
