"""Cluster colors so that a small change in the input gives a small change in the centers.

Random seeding and hard assignment both amplify rounding noise into another local minimum. So the
histogram is interpolated, centers are added by splitting, and assignment is soft.
"""

from itertools import product

import numpy as np

from ..base.progress import Progress

BIN_SIZE = 4.0
GRID_SHAPE = (27, 66, 66)
GRID_ORIGIN = np.array([0, -128, -128], np.float32)
# Below 1, a small accent gets its own ink next to a large background.
AREA_EXPONENT = 0.8
ITERATIONS_PER_SPLIT = 2
FINAL_ITERATIONS = 8
# The softmax temperature, relative to the mean squared error.
RELATIVE_TEMPERATURE = 0.5


def cluster_colors(
    lab: np.ndarray, weights: np.ndarray, cluster_count: int, progress: Progress
) -> np.ndarray:
    """Return [cluster_count,3] centers for [N,3] CIELAB colors, by bisecting soft k-means."""
    points, areas = _build_histogram(lab, weights)
    masses = (areas**AREA_EXPONENT / (areas**AREA_EXPONENT).sum()).astype(np.float32)
    centers, memberships = (masses @ points)[None], masses[None]
    while len(centers) < cluster_count:
        centers = _split_widest_cluster(points, memberships, centers)
        for _ in range(ITERATIONS_PER_SPLIT if len(centers) < cluster_count else FINAL_ITERATIONS):
            memberships = _compute_memberships(points, masses, centers)
            centers = memberships @ points / memberships.sum(1, keepdims=True)
        progress(len(centers) / cluster_count)
    return centers


def _build_histogram(lab: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each bin's mean color and weight, with trilinear weights over 8 bins per color."""
    fractions, cells = np.modf((lab - GRID_ORIGIN).T / BIN_SIZE)
    sums = np.zeros((4, np.prod(GRID_SHAPE)))
    for corner in np.array(list(product((0, 1), repeat=3)))[..., None]:
        bins = np.ravel_multi_index(tuple(cells.astype(int) + corner), GRID_SHAPE)
        contributions = weights * np.where(corner, fractions, 1 - fractions).prod(0)
        for total, values in zip(sums, (1, *lab.T), strict=True):
            total += np.bincount(bins, contributions * values, len(total))
    sums = sums[:, sums[0] > 0]
    return (sums[1:] / sums[0]).T.astype(np.float32), sums[0]


def _split_widest_cluster(
    points: np.ndarray, memberships: np.ndarray, centers: np.ndarray
) -> np.ndarray:
    """Split the cluster with the largest scatter along its principal axis into two centers."""
    totals = memberships.sum(1, dtype=np.float64)
    products = (points[:, :, None].astype(np.float64) * points[:, None]).reshape(-1, 9)
    moments = (memberships @ products).reshape(-1, 3, 3) / totals[:, None, None]
    variances, axes = np.linalg.eigh(moments - centers[:, :, None] * centers[:, None])
    # Soft assignment would merge the halves of a cluster below this variance again.
    critical_variance = 0.6 * RELATIVE_TEMPERATURE * totals @ variances.sum(1)
    index = ((variances[:, -1] - critical_variance) * totals).argmax()
    deviations = (points - centers[index]) @ axes[index, :, -1]
    # Weighting by deviation is continuous, and moves a center off a plain background's peak.
    sides = memberships[index] * (np.maximum([deviations, -deviations], 0) + 1e-6)
    new_centers = sides @ points / sides.sum(1, keepdims=True)
    return np.vstack([np.delete(centers, index, 0), new_centers], dtype=np.float32)


def _compute_memberships(points: np.ndarray, masses: np.ndarray, centers: np.ndarray) -> np.ndarray:
    """Return [K,N]: each point's mass, divided among the centers by a softmax of distance."""
    distances = (centers**2).sum(1)[:, None] - 2 * centers @ points.T
    min_distances = distances.min(0)
    temperature = RELATIVE_TEMPERATURE * max(masses @ (min_distances + (points**2).sum(1)), 0.1)
    # The floor avoids denormals, and leaves no center without mass.
    contributions = np.exp(np.maximum((min_distances - distances) / temperature, -30))
    return contributions * (masses / contributions.sum(0))
