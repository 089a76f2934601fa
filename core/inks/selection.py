"""Select a few inks: the colors of flat art, or else cluster centers in CIELAB."""

from typing import NamedTuple

import numpy as np

from ..base.progress import Progress, ignore_progress
from .clustering import cluster_colors
from .codes import (
    compute_squared_distances,
    convert_to_lab,
    pack_rgb,
    sort_light_to_dark,
    unpack_rgb,
)
from .flat_art import find_flat_inks, remove_edge_blends
from .samples import Samples
from .unique_colors import UniqueColors

# Edge pixels are blends of the design's colors, so weights fall with contrast on this scale.
# A lower value would let 8-bit rounding noise change the weights, and so the inks.
EDGE_CONTRAST = 10.0
MAX_CLUSTERED_COUNT = 2**16
JUST_NOTICEABLE_DELTA_E = 2.3
# An exact color with this fraction of a cluster's weight is used as the ink instead of the mean.
MIN_DOMINANT_FRACTION = 0.3


class WeightedColors(NamedTuple):
    """Sampled pixels, as packed colors."""

    exact: np.ndarray
    rounded: np.ndarray  # Through bfloat16.
    weights: np.ndarray


def select_inks(
    unique_colors: UniqueColors, max_ink_count: int, progress: Progress = ignore_progress
) -> np.ndarray:
    """Return at most `max_ink_count` inks, light to dark. Flat art keeps its exact colors."""
    samples = Samples.from_unique_colors(unique_colors)
    inks = select_flat_inks(samples, max_ink_count)
    return cluster_inks(weigh_samples(samples), max_ink_count, progress) if inks is None else inks


def select_flat_inks(samples: Samples, max_ink_count: int) -> np.ndarray | None:
    """Return the inks of flat art, light to dark, or None if they exceed `max_ink_count`."""
    colors = samples.unique_colors.printed_colors
    inks = (
        remove_edge_blends(samples, colors)
        if len(colors) <= max_ink_count
        else find_flat_inks(samples, max_ink_count)
    )
    return None if inks is None else sort_light_to_dark(inks)


def find_nearest_inks(colors: np.ndarray, inks: np.ndarray) -> np.ndarray:
    """Return the index of the ink nearest to each packed color in CIELAB."""
    centers = convert_to_lab(inks)
    nearest = (convert_to_lab(colors) @ (-2 * centers.T) + (centers**2).sum(1)).argmin(1)
    for index, ink in enumerate(inks):  # An exact match overrides rounding error.
        nearest[colors == ink] = index
    return nearest


def weigh_samples(samples: Samples) -> WeightedColors:
    samples = samples.select_subset(slice(MAX_CLUSTERED_COUNT))
    # Rounding breaks ties between equally good palettes, so round every input dtype to bfloat16.
    offsets = np.array([(0, 0), (0, 1), (1, 0)])
    sample_colors, *neighbors = samples.gather_bfloat16_colors(offsets)
    sample_lab = convert_to_lab(sample_colors)
    contrast = np.square([convert_to_lab(neighbor) - sample_lab for neighbor in neighbors]).sum(
        (0, 2)
    )
    weights = 1 / (1 + contrast / EDGE_CONTRAST**2)
    return WeightedColors(samples.gather_colors(offsets[:1])[0], sample_colors, weights)


def cluster_inks(samples: WeightedColors, max_ink_count: int, progress: Progress) -> np.ndarray:
    """Return at most `max_ink_count` cluster centers, light to dark."""
    colors, color_weights = _merge_duplicates(samples.rounded, samples.weights)
    centers = cluster_colors(convert_to_lab(colors), color_weights, max_ink_count, progress)

    colors, weights = _merge_duplicates(samples.exact, samples.weights)
    is_duplicate = compute_squared_distances(centers, centers) < JUST_NOTICEABLE_DELTA_E**2
    is_distinct = ~np.triu(is_duplicate, 1).any(0)
    labels = compute_squared_distances(convert_to_lab(colors), centers[is_distinct]).argmin(1)
    inks = [
        _compute_cluster_ink(colors[labels == label], weights[labels == label])
        for label in np.unique(labels)
    ]
    return sort_light_to_dark(np.unique(inks))


def _merge_duplicates(colors: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    distinct, indices = np.unique(colors, return_inverse=True)
    return distinct, np.bincount(indices, weights)


def _compute_cluster_ink(colors: np.ndarray, weights: np.ndarray) -> int:
    if weights.max() >= MIN_DOMINANT_FRACTION * weights.sum():
        return int(colors[weights.argmax()])
    return int(pack_rgb(weights @ unpack_rgb(colors) / weights.sum()))
