"""Contour labels, from merging superpixels whose teacher features and colors are similar."""

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from skimage.segmentation import watershed
from torch import Tensor

VISIBLE_CONTRAST, SATURATION_CONTRAST = 10.0, 14.0  # In CIELAB units.
SMALL_REGION_AREA = 500
MERGE_THRESHOLDS = np.geomspace(0.003, 0.2, 28)
# A boundary's label is the fraction of this many final thresholds that it exceeds.
LABELED_THRESHOLD_COUNT = 6


def compute_contour_label(image: np.ndarray, features: Tensor) -> np.ndarray:
    """Return an [H,W] label in 0..1 for the 8-bit `image` and its [C,h,w] teacher `features`."""
    lab = cv2.cvtColor(image / np.float32(255), cv2.COLOR_RGB2Lab)
    gradient = _compute_gradient(lab, 1) + _compute_gradient(lab, 2)
    superpixels = watershed(gradient) - 1
    rows, columns = np.indices(superpixels.shape) / np.reshape(superpixels.shape, (2, 1, 1))
    pixels = np.dstack([2 * columns - 1, 2 * rows - 1, lab]).reshape(-1, 5)
    means, areas = _average_groups(pixels, superpixels.ravel(), np.ones(len(pixels)))
    centers = torch.from_numpy(means[None, None, :, :2]).float()
    sampled = F.grid_sample(features[None], centers, padding_mode="border", align_corners=False)
    descriptors = np.hstack([means[:, 2:], sampled[0, :, 0].T.numpy()])

    padded = np.pad(superpixels, (0, 1), "edge")
    neighbors = np.where(padded[1:, :-1] != superpixels, padded[1:, :-1], padded[:-1, 1:])
    is_boundary = neighbors != superpixels
    ends = np.stack([superpixels[is_boundary], neighbors[is_boundary]])
    contrasts = np.linalg.norm(np.subtract(*descriptors[:, :3][ends]), axis=1)
    contrasts = np.sqrt(contrasts * 2 * gradient[is_boundary])
    regions, label = np.arange(len(areas)), np.zeros_like(gradient)
    for index, threshold in enumerate(MERGE_THRESHOLDS):
        merged = _merge_regions(descriptors, areas, regions[ends], contrasts, threshold)
        descriptors, areas = _average_groups(descriptors, merged, areas)
        regions = merged[regions]
        if index >= len(MERGE_THRESHOLDS) - LABELED_THRESHOLD_COUNT:
            label[is_boundary] += np.not_equal(*regions[ends]) / LABELED_THRESHOLD_COUNT
    # Segments must close, so some of their boundaries cross areas with no visible edge.
    label[is_boundary] *= np.tanh((contrasts / VISIBLE_CONTRAST) ** 2)
    return label**2  # Weak boundaries are mostly inside objects.


def _compute_gradient(lab: np.ndarray, sigma: float) -> np.ndarray:
    blurred = cv2.GaussianBlur(lab, (0, 0), sigma)
    return np.linalg.norm(np.dstack(np.gradient(blurred, axis=(0, 1))), axis=2)


def _average_groups(
    values: np.ndarray, groups: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each group's weighted mean of the [N,C] `values`, and its total weight."""
    totals = np.bincount(groups, weights)
    return coo_array((weights / totals[groups], (groups, np.arange(len(groups))))) @ values, totals


def _merge_regions(
    descriptors: np.ndarray,
    areas: np.ndarray,
    ends: np.ndarray,
    contrasts: np.ndarray,
    threshold: float,
) -> np.ndarray:
    """Return each region's new index. `ends` has the two regions at each boundary pixel."""
    count, is_boundary = len(areas), ends[0] != ends[1]
    keys, indices = np.unique((ends.min(0) * count + ends.max(0))[is_boundary], return_inverse=True)
    first, second = np.divmod(keys, count)
    features = descriptors[:, 3:].astype(np.float32)
    features /= np.linalg.norm(features, axis=1, keepdims=True)
    contrast = np.bincount(indices, contrasts[is_boundary]) / np.bincount(indices)
    smaller = np.where(areas[first] < areas[second], first, second)
    costs = (
        (1 - np.vecdot(features[first], features[second]))
        * np.tanh(contrast / SATURATION_CONTRAST) ** 2
        * np.sqrt(np.minimum(1, areas[smaller] / SMALL_REGION_AREA))
    )
    # A region joins only its most similar neighbor, so that it cannot bridge two objects.
    min_costs = np.full(count, np.inf)
    np.minimum.at(min_costs, np.hstack([first, second]), np.tile(costs, 2))
    is_merged = costs <= np.minimum(min_costs[smaller], threshold)
    graph = coo_array(
        (np.ones(is_merged.sum()), (first[is_merged], second[is_merged])), (count,) * 2
    )
    return connected_components(graph, directed=False)[1]
