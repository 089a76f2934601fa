"""Trapping and minimum line width on maps of ink labels, continued across a repeat's seams."""

from collections.abc import Callable

import numpy as np

from ..base.progress import Progress
from ..image.arrays import convert_to_array, convert_to_tensor, run_in_bands
from ..image.repeat import Repeat, read_pattern_window
from ..inks.codes import NO_INK
from .separation import look_up_labels

type Extent = tuple[float, float]  # Horizontal and vertical pixels.

# A thin feature shorter than this many line widths is a speck or a corner, and is not widened.
MIN_LINE_LENGTH = 1.5
# In line widths: the distance over which a pixel can affect `enforce_line_width`.
LINE_MARGIN = 16
# Where widened lines would cover more than this, as in hatching, they would merge into a blot.
MAX_LINE_DENSITY = 0.5
HATCHING_DENSITY = 0.7
NO_LINE = 255


def trap_ink(
    labels: np.ndarray, index: int, distance: Extent, repeat: Repeat, progress: Progress
) -> np.ndarray:
    """Return the mask of ink `index`, spread by `distance` under the inks that print later."""
    import cv2  # Slow to import, and the host loads this module at start-up.

    if not any(distance):
        return labels == index
    x_radius, y_radius = (max(1, round(radius)) for radius in distance)
    disk, step_count = _create_disk(2 * x_radius + 1, 2 * y_radius + 1), max(x_radius, y_radius)

    def trap_window(window: np.ndarray) -> np.ndarray:
        mask = (window == index).view(np.uint8)
        allowed = cv2.dilate(mask, disk) & ((window >= index) & (window != NO_INK))
        # Growing pixel by pixel stops the trap at a gap, where no ink would cover it.
        for _ in range(step_count):
            mask = cv2.dilate(mask, np.ones((3, 3), np.uint8)) & allowed
        return mask

    return _filter_tile(trap_window, labels, repeat, step_count, progress).view(bool)


def enforce_line_width(
    labels: np.ndarray, lightness: np.ndarray, width: Extent, repeat: Repeat, progress: Progress
) -> np.ndarray:
    """Widen lines and gaps thinner than `width`, and merge other thin areas into their neighbors.

    `lightness` has a value for each label up to NO_INK.
    """
    disk = _create_disk(*(max(1, int(np.ceil(diameter))) for diameter in width))
    if disk.size == 1:
        return labels
    order = np.argsort(lightness, kind="stable")

    def filter_window(ranks: np.ndarray) -> np.ndarray:
        return _merge_thin_areas(_widen_lines(ranks, disk), disk)

    ranks = look_up_labels(np.argsort(order), labels)
    margin = LINE_MARGIN * max(disk.shape)
    return look_up_labels(order, _filter_tile(filter_window, ranks, repeat, margin, progress))


def _widen_lines(ranks: np.ndarray, disk: np.ndarray) -> np.ndarray:
    """Redraw each thin line with `disk`. A line is lighter or darker than both of its sides."""
    import cv2

    result, side = ranks, 2 * round(MIN_LINE_LENGTH * max(disk.shape)) + 1
    # Dark lines come last, so that they stay whole where both kinds are dense.
    for is_light in (True, False):
        values = NO_INK - ranks if is_light else ranks
        closed = cv2.erode(cv2.dilate(values, disk), disk, anchor=_get_reflected_anchor(disk))
        is_thin = (closed > values).view(np.uint8)
        depth = cv2.distanceTransform(is_thin, cv2.DIST_L1, 3, dstType=cv2.CV_8U)
        ridge = is_thin & (depth == cv2.dilate(depth, _create_cross()))
        lengths = cv2.boxFilter(ridge, cv2.CV_16U, (side, side), normalize=False)
        is_seed = ridge & (lengths > side // 2)
        density = cv2.blur(cv2.dilate(is_seed * np.uint8(255), disk), (2 * side + 1,) * 2)
        # The rim of hatching has a low density too, and must not remain as a frame.
        near_density = cv2.dilate(density, np.ones((2 * side + 1,) * 2, np.uint8))
        is_seed &= (density <= 255 * MAX_LINE_DENSITY) & (near_density <= 255 * HATCHING_DENSITY)
        lines = cv2.erode(np.where(is_seed, values, NO_LINE), disk)
        result = np.where(lines == NO_LINE, result, NO_INK - lines if is_light else lines)
    return result


def _merge_thin_areas(ranks: np.ndarray, disk: np.ndarray) -> np.ndarray:
    """Grow the areas that `disk` fits in over the remaining pixels."""
    import cv2

    # A median keeps the tone of dense detail, and leaves larger areas to grow from.
    median = cv2.medianBlur(ranks, max(disk.shape) + 1 | 1)
    ranks = np.where(_find_solid_pixels(ranks, disk), ranks, median)
    result = np.where(_find_solid_pixels(ranks, disk), ranks, NO_LINE)
    for _ in range(3 * max(disk.shape)):
        is_pending = result == NO_LINE
        if not is_pending.any():
            break
        np.copyto(result, cv2.erode(result, _create_cross()), where=is_pending)
    # Dither has no solid area to grow from, so it takes its local median.
    if (is_pending := result == NO_LINE).any():
        np.copyto(result, cv2.medianBlur(ranks, 2 * max(disk.shape) + 1), where=is_pending)
    return result


def _find_solid_pixels(ranks: np.ndarray, disk: np.ndarray) -> np.ndarray:
    """Return where `disk` can cover a pixel and stay within its ink."""
    import cv2

    is_center = (cv2.erode(ranks, disk) == cv2.dilate(ranks, disk)).view(np.uint8)
    return cv2.dilate(is_center, disk, anchor=_get_reflected_anchor(disk))


def _filter_tile(
    filter_window: Callable[[np.ndarray], np.ndarray],
    labels: np.ndarray,
    repeat: Repeat,
    margin: int,
    progress: Progress,
) -> np.ndarray:
    """Apply a local filter in bands, each with `margin` pixels of the surrounding pattern."""
    height, width = labels.shape
    tile, pixel_repeat = convert_to_tensor(labels), repeat.round_to_pixels(height, width)
    result = np.empty_like(labels)

    def filter_band(band: slice) -> None:
        rows = range(band.start - margin, band.stop + margin)
        window = read_pattern_window(tile, pixel_repeat, rows, range(-margin, width + margin))
        result[band] = filter_window(convert_to_array(window)[..., 0])[
            margin:-margin, margin:-margin
        ]

    run_in_bands(filter_band, height, width, max(128, 8 * margin), progress)
    return result


def _create_disk(width: int, height: int) -> np.ndarray:
    y, x = (((np.arange(side) + 0.5) * 2 / side - 1) ** 2 for side in (height, width))
    return (y[:, None] + x <= 1).astype(np.uint8)


def _create_cross() -> np.ndarray:
    return np.array([[0, 1, 0], [1, 1, 1], [0, 1, 0]], np.uint8)


def _get_reflected_anchor(kernel: np.ndarray) -> tuple[int, int]:
    """Return the anchor that undoes the half-pixel shift of a kernel with an even side."""
    return (kernel.shape[1] - 1) // 2, (kernel.shape[0] - 1) // 2
