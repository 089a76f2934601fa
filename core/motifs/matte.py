"""Compute one motif's alpha, and remove the ground's color from its edge pixels."""

from typing import NamedTuple

import numpy as np

from .ground import compute_dot, compute_rms

# Paint must somewhere exceed the threshold by this factor, which grain does not.
PEAK_FACTOR = 1.5
MAX_DUST_COUNT = 3  # More specks than this in one motif are stippling.
MAX_PINHOLE_PIXELS = 4
# A hole's mean contrast is below this fraction of the threshold; above it is pale paint.
MAX_HOLE_LEVEL = 0.75
# A crevice is at most this wide, and has less than this fraction of the contrast beside it.
CREVICE_WIDTH, MAX_CREVICE_LEVEL = 7, 0.4
ENCLOSED_LEVEL = 0.22  # An enclosed crevice must fall below this, which a pale vein does not.
MIN_EDGE_WIDTH = 2
# An edge ends where the contrast rises by less than this fraction of its steepest rise.
EDGE_END_SLOPE = 0.15
ALPHA_DEAD_ZONE = 0.04
MASK_FRINGE_WIDTH = 2


class MatteOptions(NamedTuple):
    threshold: float  # The least contrast of paint.
    dust_area: float  # In pixels.
    fill_holes: bool


def measure_contrast(difference: np.ndarray) -> np.ndarray:
    """Return each pixel's distance from the ground, blurred to suppress the grain."""
    import cv2  # Slow to import, and the host loads this module at startup.

    return compute_rms(cv2.blur(difference, (3, 3)))


def extract_from_ground(
    pixels: np.ndarray, ground: np.ndarray, region: np.ndarray, options: MatteOptions
) -> np.ndarray:
    """Return [H,W,4] for the paint within the boolean `region` of the [H,W,3] `pixels`."""
    import cv2

    threshold, _, fill_holes = options
    difference = pixels - ground
    contrast = measure_contrast(difference)
    support = _find_support(contrast, region, *options)
    distances = compute_rms(difference)
    solid = support & ~_find_crevices(distances, support, fill_holes)
    depth = cv2.distanceTransform(solid, cv2.DIST_L2, 3)
    edge_width = _measure_edge_width(contrast, depth)

    is_edge = (support > 0) & (depth < edge_width + 2)
    observed = difference[is_edge]

    def fit_paint(weight: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the weighted mean paint near each edge pixel, its alpha and the fit's error."""
        window, weight = (2 * edge_width + 1,) * 2, weight + np.float32(1e-12)
        paint = cv2.blur(difference * weight[..., None], window)[is_edge]
        paint /= cv2.blur(weight, window)[is_edge][:, None].clip(1e-12)
        alpha = compute_dot(observed, paint) / compute_dot(paint, paint).clip(threshold**2)
        alpha = alpha.clip(0, 1)
        return paint, alpha, compute_rms(observed - alpha[:, None] * paint)

    # The unblended paint is that with the most contrast, except where pale paint meets dark.
    paint, alpha, error = fit_paint(np.square(np.square(np.square(distances))) * support)
    pale_paint, pale_alpha, pale_error = fit_paint(
        (depth > edge_width) / np.square(np.square(distances + np.float32(threshold)))
    )
    is_pale = (2 * pale_error + threshold / 2 < error) & (pale_alpha > alpha)
    paint[is_pale], alpha[is_pale] = pale_paint[is_pale], pale_alpha[is_pale]
    # Pixels that mix the two paints fit neither, and would leave a crack between them.
    maps, kernel = np.dstack([support, np.zeros_like(support)]).astype(np.float32), np.ones((3, 3))
    maps[is_edge] = np.column_stack([alpha, is_pale])
    dilated = cv2.dilate(maps, kernel)
    alpha = np.where(dilated[is_edge, 1], cv2.erode(dilated[..., 0], kernel)[is_edge], alpha)
    alpha += (1 - alpha) * ((depth[is_edge] - edge_width) / 2).clip(0, 1)

    # Unmixing divides by alpha, which amplifies noise, so faint pixels take the nearby paint.
    unmixed = alpha[:, None] * observed + (1 - alpha[:, None] ** 2) * paint
    alpha = ((alpha - ALPHA_DEAD_ZONE) / (1 - 2 * ALPHA_DEAD_ZONE)).clip(0, 1)
    motif = np.dstack([pixels, support.astype(np.float32)])
    motif[is_edge] = np.column_stack([(ground[is_edge] + unmixed).clip(0, 1), alpha])
    return motif


def extract_with_mask(pixels: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """Return [H,W,4] with the given `alpha`, and edge colors from further inside the mask."""
    import cv2

    kernel = np.ones((2 * MASK_FRINGE_WIDTH + 1,) * 2, np.uint8)
    core = cv2.erode((alpha > 0.9).astype(np.float32), kernel)
    sums = cv2.blur(np.dstack([pixels * core[..., None], core]), (4 * MASK_FRINGE_WIDTH + 3,) * 2)
    is_fringe = (core == 0) & (sums[..., 3] > 1e-3)  # A thin line has no core, and is unchanged.
    motif = np.dstack([pixels, alpha])
    motif[is_fringe, :3] = (sums[is_fringe, :3] / sums[is_fringe, 3:]).clip(0, 1)
    return motif


def _label_components(mask: np.ndarray, connectivity: int = 8) -> tuple[int, np.ndarray]:
    import cv2

    return cv2.connectedComponents(mask.view(np.uint8), connectivity=connectivity)


def _find_support(
    contrast: np.ndarray, region: np.ndarray, threshold: float, dust_area: float, fill_holes: bool
) -> np.ndarray:
    """Return a uint8 mask of the paint, without specks of grain and without pinholes."""
    count, labels = _label_components((contrast > threshold) & region)
    is_paint = np.bincount(labels[contrast > PEAK_FACTOR * threshold], minlength=count) > 0
    is_paint[0] = False
    is_speck = is_paint & (np.bincount(labels[labels > 0], minlength=count) < dust_area)
    if np.count_nonzero(is_speck) <= MAX_DUST_COUNT:
        is_paint &= ~is_speck
    is_gap = ~is_paint[labels]

    count, labels = _label_components(is_gap, connectivity=4)
    gap_labels = labels[is_gap]
    areas = np.bincount(gap_labels, minlength=count)
    levels = np.bincount(gap_labels, contrast[is_gap], count) / areas.clip(1)
    is_filled = fill_holes | (areas <= MAX_PINHOLE_PIXELS) | (levels > MAX_HOLE_LEVEL * threshold)
    is_filled[np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]])] = False
    is_filled[labels[~region & (contrast > PEAK_FACTOR * threshold)]] = False  # Another motif.
    is_filled[0] = True
    return is_filled[labels].view(np.uint8)


def _find_crevices(distances: np.ndarray, support: np.ndarray, fill_holes: bool) -> np.ndarray:
    """Return a mask of the ground that shows in gaps too narrow to reach its full color."""
    import cv2

    kernel = np.ones((CREVICE_WIDTH,) * 2, np.uint8)
    surround = cv2.morphologyEx(distances, cv2.MORPH_CLOSE, kernel)
    is_valley = distances < MAX_CREVICE_LEVEL * surround
    is_gap = support == 0
    count, labels = _label_components(is_valley | is_gap)
    seeds = labels[is_gap if fill_holes else is_gap | (distances < ENCLOSED_LEVEL * surround)]
    return (np.bincount(seeds, minlength=count) > 0)[labels]


def _measure_edge_width(contrast: np.ndarray, depth: np.ndarray) -> int:
    """Return the depth in pixels at which the mean contrast stops rising."""
    max_width = max(2 * MIN_EDGE_WIDTH, min(depth.shape) // 4)
    is_shallow = (depth > 0) & (depth <= max_width)
    layers = depth[is_shallow].round().astype(np.intp)
    profile = np.bincount(layers, contrast[is_shallow], 2) / np.bincount(layers, None, 2).clip(1)
    rises = np.append(np.diff(profile), 0)
    is_level = rises <= EDGE_END_SLOPE * np.maximum.accumulate(np.append(0, rises[1:]))
    is_level[:MIN_EDGE_WIDTH] = False
    is_level[-1] = True
    return max(MIN_EDGE_WIDTH, int(is_level.argmax()))
