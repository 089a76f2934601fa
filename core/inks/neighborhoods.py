"""Measure colors in sparse windows around sampled pixels.

Colors are RGB vectors in 8-bit levels, the space in which edges are blended. A window array is
[offset,sample,3], and its first offset is the sample itself.
"""

import numpy as np

from .codes import pack_rgb, unpack_bytes
from .samples import Samples

DIRECTIONS = np.array([(0, 1), (1, 1), (1, 0), (1, -1)])
OFFSETS = np.vstack(
    [(0, 0), *(sign * radius * DIRECTIONS for radius in (1, 2, 4, 8, 14) for sign in (1, -1))]
)
RADIUS_0, RADIUS_1, RADIUS_2, RADIUS_4 = (slice(1 + 8 * ring_count) for ring_count in range(4))
# Colors within NOISE_DISTANCE differ by rounding noise; within INK_DISTANCE they are one ink.
NOISE_DISTANCE = 4.0
INK_DISTANCE = 10.0
# A peak contains this fraction of the colors around it, so a gradient has no peak.
MIN_PEAK_FRACTION = 0.6
MAX_PEAK_CANDIDATES = 128


def gather_windows(samples: Samples, offsets: np.ndarray) -> np.ndarray:
    return unpack_bytes(samples.gather_colors(offsets)).astype(np.float32)


def measure_length(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("...c,...c", vectors, vectors))


def measure_contrast(windows: np.ndarray) -> np.ndarray:
    """Return [N]: the distance from each sample to the farthest color in its window."""
    return measure_length(windows - windows[0]).max(0)


def measure_ink_distance(colors: np.ndarray, inks: np.ndarray) -> np.ndarray:
    """Return [N]: the distance from each color to the nearest of `inks`."""
    return np.min([measure_length(colors - ink) for ink in inks], 0)


def measure_blend_distance(colors: np.ndarray, start: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Return [N]: the distance from each color to the nearest segment from `start` to an end."""
    offsets, spans = colors - start, ends - start
    lengths, projections = (spans**2).sum(1) + 1e-6, offsets @ spans.T
    fractions = (projections / lengths).clip(0, 1)
    squares = (offsets**2).sum(1) + (fractions * (fractions * lengths - 2 * projections)).min(1)
    return np.sqrt(squares.clip(0))


def find_transitions(windows: np.ndarray) -> np.ndarray:
    """Return [N]: whether each sample's color lies between those of two opposite neighbors."""
    steps = windows[RADIUS_2][1:] - windows[0]
    first, second = steps.reshape(2, 2, len(DIRECTIONS), -1, 3).swapaxes(0, 1)
    lengths = measure_length(first), measure_length(second)
    is_opposed = (first * second).sum(-1) < -0.8 * lengths[0] * lengths[1]
    return (is_opposed & (np.minimum(*lengths) > NOISE_DISTANCE)).any((0, 1))


def find_peaks(
    colors: np.ndarray, min_count: float, radius: float, width: float = NOISE_DISTANCE
) -> np.ndarray:
    """Return [M,3] colors, most frequent first, that are peaks in the histogram of `colors`.

    Of the colors within `radius` of a peak, most and at least `min_count` are within `width`.
    """
    codes, counts = np.unique(pack_rgb(colors / 255), return_counts=True)
    values, peak_indices = unpack_bytes(codes).astype(np.float32), []
    is_candidate = np.ones(len(values), bool)
    for index in np.argsort(-counts, kind="stable")[:MAX_PEAK_CANDIDATES]:
        if is_candidate[index]:
            distances = measure_length(values - values[index])
            is_candidate &= distances > width / 2
            support = counts[distances <= width].sum()
            if support >= max(min_count, MIN_PEAK_FRACTION * counts[distances <= radius].sum()):
                peak_indices.append(index)
                is_candidate &= distances > radius
    return values[peak_indices]
