"""Find inks among the pixels of flat art that match no solid ink: narrow shapes, lines, accents."""

import numpy as np

from ..color.spaces import LUMA_WEIGHTS
from .codes import compute_squared_distances, convert_to_lab, pack_rgb
from .neighborhoods import (
    INK_DISTANCE,
    NOISE_DISTANCE,
    RADIUS_1,
    RADIUS_2,
    RADIUS_4,
    find_peaks,
    find_transitions,
    measure_blend_distance,
    measure_contrast,
    measure_ink_distance,
    measure_length,
)

# JPEG ringing and resampling overshoot, relative to the local contrast.
RINGING_RATIO = 0.16
# JPEG subsamples chroma, which scales it relative to luma at edges and in thin lines.
CHROMA_SCALES = (2, 1.4, 1, 0.65, 0.3)
# In flat art, few edge pixels are far from every ink or part of a smooth gradient.
MAX_ISOLATED_FRACTION = 0.1
MAX_SHADING_FRACTION = 0.03
# The minimum sample count of an accent, and the minimum fraction of edge pixels of a line.
MIN_ACCENT_COUNT = 4
MIN_LINE_FRACTION = 0.01
# The distance from every blend, in tolerances, that a line and an accent need.
MIN_LINE_SIGNIFICANCE = 0.4
MIN_ACCENT_SIGNIFICANCE = 1.1


class EdgePixels:
    """The [K,N,3] windows of the sampled pixels whose colors match no solid ink."""

    def __init__(self, windows: np.ndarray) -> None:
        self.windows, self.colors = windows, windows[0]
        self.tolerances = INK_DISTANCE + RINGING_RATIO * measure_contrast(windows)
        self.min_line_count = max(MIN_ACCENT_COUNT, MIN_LINE_FRACTION * len(self.colors))
        self.local_contrast = measure_contrast(windows[RADIUS_2])

    def add_shape_inks(self, inks: np.ndarray) -> np.ndarray:
        """Extend `inks` by those of shapes that are small, or covered by JPEG ringing."""
        is_constant = measure_contrast(self.windows[RADIUS_1]) <= NOISE_DISTANCE
        is_constant &= measure_ink_distance(self.colors, inks) > self.tolerances / 2
        min_count = max(MIN_ACCENT_COUNT, self.min_line_count / 8)
        inks = np.vstack([inks, find_peaks(self.colors[is_constant], min_count, 2 * INK_DISTANCE)])

        means = self.windows[RADIUS_2].mean(0)
        is_filled = self.local_contrast <= self.tolerances / 2
        is_filled &= measure_ink_distance(means, inks) > 1.5 * self.tolerances
        peaks = find_peaks(
            means[is_filled], self.min_line_count, 5 * INK_DISTANCE, 1.5 * INK_DISTANCE
        )
        return np.vstack([inks, peaks])

    def is_flat_art(self, inks: np.ndarray) -> bool:
        """Return whether the pixels are edges and lines among `inks`, not continuous tone."""
        distances, pixel_count = measure_ink_distance(self.colors, inks), len(self.colors)
        is_shading = distances > np.maximum(self.local_contrast, 0.7 * self.tolerances)
        return bool(
            is_shading.sum() <= MAX_SHADING_FRACTION * pixel_count
            and (~self._find_backgrounds(inks).any(0)).sum() <= MAX_ISOLATED_FRACTION * pixel_count
        )

    def add_line_inks(self, solids: np.ndarray, max_ink_count: int) -> np.ndarray:
        """Extend `solids` by the inks of lines and accents, until `max_ink_count` is exceeded."""
        is_background = self._find_backgrounds(solids)
        # A line's center is a ridge: unlike an edge, it does not lie between its neighbors.
        is_ridge = ~find_transitions(self.windows) & is_background.any(0)
        is_ridge &= measure_ink_distance(self.colors, solids) > self.tolerances
        colors, tolerances, is_background = (
            self.colors[is_ridge],
            self.tolerances[is_ridge],
            is_background[:, is_ridge],
        )

        def measure_errors(inks: np.ndarray, strength: float) -> np.ndarray:
            errors = [
                measure_blend_distance(colors, x, x + strength * _scale_chroma(inks - x))
                for x in solids
            ]
            return np.min(errors, 0, initial=np.inf, where=is_background)

        inks, errors = solids, measure_errors(solids, 1)
        # A line of constant color is an ink even if it equals a blend of two others.
        lines = find_peaks(colors, self.min_line_count, 10 * INK_DISTANCE)
        if not len(lines):
            lines = _find_unblended_color(colors, errors, tolerances, self.min_line_count)
        while len(lines) and len(inks) <= max_ink_count:
            inks = np.vstack([inks, lines])
            # A line under 1 px wide never reaches its full color, so its ink may be stronger.
            errors[measure_errors(lines, 1.5) <= 0.75 * tolerances] = 0
            lines = _find_unblended_color(colors, errors, tolerances, self.min_line_count)
        if len(inks) >= max_ink_count:
            return inks
        return np.vstack(
            [inks, _find_faint_line_color(colors, inks, is_background, self.min_line_count)]
        )

    def _find_backgrounds(self, inks: np.ndarray) -> np.ndarray:
        """Return [inks,N]: whether each ink occurs near each pixel."""
        distances = np.array([measure_length(self.windows[RADIUS_4] - x).min(0) for x in inks])
        return distances <= self.tolerances / 2 + NOISE_DISTANCE


def _scale_chroma(offsets: np.ndarray) -> np.ndarray:
    luma = (offsets @ np.array(LUMA_WEIGHTS, np.float32))[:, None]
    return np.vstack([luma + scale * (offsets - luma) for scale in CHROMA_SCALES])


def _find_unblended_color(
    colors: np.ndarray, errors: np.ndarray, tolerances: np.ndarray, min_count: float
) -> np.ndarray:
    """Return [1,3]: a color whose distance from every blend, `errors`, is significant, or [0,3]."""
    significance = errors / tolerances
    outliers = np.flatnonzero(significance > MIN_LINE_SIGNIFICANCE)
    for seed in outliers[np.argsort(-errors[outliers])][:: max(1, len(outliers) // 64)]:
        distances = measure_length(colors[outliers] - colors[seed])
        members = outliers[distances < max(errors[seed], tolerances[seed]) / 2]
        # Noise averages out over a long line; a small accent must be farther from every blend.
        median_significance = np.median(significance[members])
        if len(members) >= (
            MIN_ACCENT_COUNT
            if median_significance > MIN_ACCENT_SIGNIFICANCE
            else min_count / median_significance**2
        ):
            peak = find_peaks(colors[members], max(2, len(members) / 4), INK_DISTANCE)[:1]
            # Partial coverage only dilutes a line's color, so the most extreme pixels show it.
            extremes = members[errors[members] >= np.quantile(errors[members], 0.8)]
            return peak if len(peak) else colors[extremes].mean(0, keepdims=True)
    return colors[:0]


def _find_faint_line_color(
    colors: np.ndarray, inks: np.ndarray, is_background: np.ndarray, min_count: float
) -> np.ndarray:
    """Return [1,3]: the color of faint lines if many get their background's ink, or [0,3]."""
    labels = compute_squared_distances(
        *(convert_to_lab(pack_rgb(x / 255)) for x in (colors, inks))
    ).argmin(1)
    is_merged = (
        is_background
        & (is_background.sum(0) == 1)
        & (labels == np.arange(len(is_background))[:, None])
    )
    merged_colors = colors[is_merged[is_merged.sum(1).argmax()]]
    if len(merged_colors) < max(min_count, len(colors) / 3):
        return colors[:0]
    return np.median(merged_colors, 0, keepdims=True)
