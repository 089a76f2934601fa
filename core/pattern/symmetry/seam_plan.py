"""Compute, at low resolution, the cuts between adjacent copies of the motif.

All copies use one weight map, so the cuts have the symmetry of the group.
"""

from dataclasses import dataclass

import numpy as np

from ...image.arrays import convert_to_array, convert_to_tensor
from ...image.filters import apply_gaussian_blur
from ...image.repeat import NO_REPEAT
from ...image.windows import Size
from ..seam_cost import compute_seam_cost, extrapolate_seam_difference
from .fundamental_domain import PaddedDomain
from .groups import CORNERS, Group, make_scaling, make_translation, transform_points
from .placed_motif import PlacedMotif

PLAN_SIZE = 192
PLAN_BORDER = 4
# A front's speed grows with the mismatch to this power, so fronts meet where the copies agree.
SPEED_EXPONENT = 4
MIN_MISMATCH = 0.01
INFINITE_TIME = np.float32(1e9)
CORRECTION_SIGMA = 10.0


@dataclass(frozen=True)
class SeamPlan:
    weight_map: PlacedMotif  # Near 1 where this copy is visible, and near 0 elsewhere.
    color_correction: PlacedMotif  # Added to the motif to match low frequencies at the cuts.


def plan_seams(motif: PlacedMotif, group: Group, domain: PaddedDomain, unit_size: Size) -> SeamPlan:
    span = domain.box_max - domain.box_min
    extent = span * unit_size[::-1]
    inner_size = np.maximum(8, (extent * PLAN_SIZE / extent.max()).round())
    to_plan = make_translation(PLAN_BORDER, PLAN_BORDER) @ make_scaling(*inner_size / span)
    to_plan = to_plan @ make_translation(*-domain.box_min)
    to_unit = np.linalg.inv(to_plan)
    width, height = (int(side) + 2 * PLAN_BORDER for side in inner_size)
    size = height, width

    def warp_to_neighbors(isometries: np.ndarray, array: np.ndarray) -> np.ndarray:
        placed = PlacedMotif(array, to_plan)
        return np.array([placed.warp_to_frame(isometry @ to_unit, size) for isometry in isometries])

    points = transform_points(to_unit, np.mgrid[:width, :height].T + 0.5)
    inside = domain.contains_points(points)[..., None].astype(np.float32)
    neighbors = _find_neighbor_isometries(group, domain)
    coverage = warp_to_neighbors(neighbors, inside)
    is_adjacent = (coverage * _blur_array(inside, 1)).max((1, 2, 3)) > 0.1
    neighbors, coverage = neighbors[is_adjacent], coverage[is_adjacent] > 0.5

    small_motif = motif.downsample_for_frame(to_unit)
    colors = small_motif.warp_to_frame(to_unit, size)
    differences = [
        small_motif.warp_to_frame(neighbor @ to_unit, size) - colors for neighbor in neighbors
    ]
    costs = (compute_seam_cost(convert_to_tensor(x), NO_REPEAT) for x in differences)
    mismatches = np.array([convert_to_array(cost) for cost in costs])
    mismatch = (mismatches * coverage).sum(0) / np.maximum(1, coverage.sum(0))
    exclusive = (inside > 0) & ~coverage.any(0)
    priority = inside / (1 + _compute_arrival_times(exclusive, inside > 0, mismatch))
    is_visible = (priority > 0) & (priority >= warp_to_neighbors(neighbors, priority).max(0))
    weight_map = _blur_array(is_visible.astype(np.float32), 1)

    # Correct both sides of a cut toward their mean. A mirror axis needs no correction.
    is_mirror = (np.linalg.det(neighbors) < 0) & (neighbors @ neighbors == np.eye(3)).all((1, 2))
    neighbor_weights = warp_to_neighbors(neighbors, weight_map) * ~is_mirror[:, None, None, None]
    neighbor_total = neighbor_weights.sum(0)
    to_mean = (neighbor_weights * differences).sum(0) / (weight_map + neighbor_total + 1e-6)
    weight_product = convert_to_tensor(weight_map * neighbor_total)
    color_correction = convert_to_array(
        extrapolate_seam_difference(convert_to_tensor(to_mean), weight_product, NO_REPEAT)
    )
    fade = np.minimum(1, 2.5 * _blur_array(1 - weight_map, CORRECTION_SIGMA))
    return SeamPlan(
        PlacedMotif(weight_map, to_plan), PlacedMotif(color_correction * fade, to_plan, "mirror")
    )


def _find_neighbor_isometries(group: Group, domain: PaddedDomain) -> np.ndarray:
    """Return the isometries of the other copies whose bounding boxes touch that of `domain`."""
    corners = np.where(CORNERS, domain.box_max, domain.box_min)
    boxes = transform_points(group.lattice_isometries, corners)
    intersects = (
        (boxes.min(1) <= domain.box_max + 1e-6) & (boxes.max(1) >= domain.box_min - 1e-6)
    ).all(1)
    is_identity = (group.lattice_isometries == np.eye(3)).all((1, 2))
    return group.lattice_isometries[intersects & ~is_identity]


def _compute_arrival_times(
    exclusive: np.ndarray, inside: np.ndarray, mismatch: np.ndarray
) -> np.ndarray:
    """Return each pixel's arrival time for a front that starts from the mask `exclusive`."""
    import cv2  # Slow to import, and the host loads this module at start-up.

    mismatch_scale = MIN_MISMATCH + 0.5 * mismatch[inside].mean()
    step_cost = np.where(inside, (1 + mismatch / mismatch_scale) ** -SPEED_EXPONENT, INFINITE_TIME)
    step_cost = step_cost[..., 0].astype(np.float32)
    times = np.where(exclusive[..., 0], np.float32(0), INFINITE_TIME)
    cross, square = (
        cv2.getStructuringElement(shape, (3, 3)) for shape in (cv2.MORPH_CROSS, cv2.MORPH_RECT)
    )
    for _ in range(PLAN_SIZE):
        axial_times = cv2.erode(times, cross) + step_cost
        diagonal_times = cv2.erode(times, square) + 2**0.5 * step_cost
        times = np.minimum(times, np.minimum(axial_times, diagonal_times))
    return times[..., None]


def _blur_array(array: np.ndarray, sigma: float) -> np.ndarray:
    return convert_to_array(apply_gaussian_blur(convert_to_tensor(array), sigma, NO_REPEAT))
