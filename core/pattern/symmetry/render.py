"""Render the unit at full resolution, block by block."""

import itertools

import numpy as np

from ...base.progress import Progress
from .groups import CORNERS, Group, make_scaling, make_translation, transform_points
from .placed_motif import PlacedMotif
from .seam_plan import SeamPlan

BLOCK_SIZE = 192
MAX_FEATHER_PIXELS = 3.0
MIN_WEIGHT = 0.02


def render_unit(
    unit: np.ndarray, motif: PlacedMotif, group: Group, seam_plan: SeamPlan, progress: Progress
) -> None:
    """Fill the [H,W,C] `unit`. Copy a quadrant if it is a flip or rotation of a rendered one."""
    height, width = unit.shape[:2]
    to_unit = make_scaling(1 / width, 1 / height)
    if height % 2 or width % 2:
        _render_region(unit, to_unit, motif, group, seam_plan)
        return
    rendered: dict[tuple[int, int], np.ndarray] = {}
    for index, (x, y) in enumerate(CORNERS):
        progress(index / len(CORNERS))
        quadrant = unit[y * height // 2 :, x * width // 2 :][: height // 2, : width // 2]
        source = _find_equivalent_quadrant(group, (x, y), rendered, height == width)
        if source is None:
            _render_region(
                quadrant, make_translation(x / 2, y / 2) @ to_unit, motif, group, seam_plan
            )
            rendered[x, y] = quadrant
        else:
            quadrant[:] = source


def _find_equivalent_quadrant(
    group: Group,
    position: tuple[int, int],
    rendered: dict[tuple[int, int], np.ndarray],
    is_square: bool,
) -> np.ndarray | None:
    for isometry in group.isometries:
        linear = isometry[:2, :2]
        swaps_axes = not linear[0, 0]
        if (linear % 1).any() or (swaps_axes and not is_square):
            continue
        center = transform_points(isometry, np.array([position]) / 2 + 0.25)[0]
        x, y = (2 * center // 1 % 2).astype(int)
        if (x, y) in rendered:
            x_step, y_step = linear.sum(0).astype(int)
            source = rendered[x, y].swapaxes(0, 1) if swaps_axes else rendered[x, y]
            return source[::y_step, ::x_step]
    return None


def _render_region(
    region: np.ndarray, to_unit: np.ndarray, motif: PlacedMotif, group: Group, seam_plan: SeamPlan
) -> None:
    weight_map, correction = seam_plan.weight_map, seam_plan.color_correction
    scale = abs(np.linalg.det(weight_map.placement @ to_unit)) ** -0.5
    gain = np.float32(max(1, 0.6 * scale / np.clip(scale / 3, 1, MAX_FEATHER_PIXELS)))
    for top, left in itertools.product(*(range(0, side, BLOCK_SIZE) for side in region.shape[:2])):
        block = region[top : top + BLOCK_SIZE, left : left + BLOCK_SIZE]
        size = block.shape[0], block.shape[1]
        frames = group.lattice_isometries @ to_unit @ make_translation(left, top)
        visible_frames = _select_visible_frames(frames, size, weight_map)
        soft_weights = np.array([weight_map.warp_to_frame(frame, size) for frame in visible_frames])
        weights = np.maximum(0, soft_weights * (gain / soft_weights.max(0)) - (gain - 1))
        weights /= weights.sum(0)
        block[:] = sum(
            weight
            * (motif.warp_to_frame(frame, size, cubic=True) + correction.warp_to_frame(frame, size))
            for frame, weight in zip(visible_frames, weights, strict=True)
            if weight.any()
        )


def _select_visible_frames(
    frames: np.ndarray, size: tuple[int, int], weight_map: PlacedMotif
) -> list[np.ndarray]:
    """Return the `frames` in which `weight_map` exceeds MIN_WEIGHT within a block of `size`."""
    corners = transform_points(weight_map.placement @ frames, np.array(CORNERS) * size[::-1])
    box_mins = np.maximum(0, corners.min(1) - 1).astype(int)
    box_maxes = np.minimum(weight_map.pixels.shape[1::-1], corners.max(1) + 2).astype(int)
    intersects = (box_mins < box_maxes).all(1)
    return [
        frame
        for frame, (left, top), (right, bottom) in zip(
            frames[intersects], box_mins[intersects], box_maxes[intersects], strict=True
        )
        if weight_map.pixels[top:bottom, left:right].max() > MIN_WEIGHT
    ]
