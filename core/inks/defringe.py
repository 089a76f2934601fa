"""Remove fringes: thin outlines of a third ink along an antialiased edge between two inks."""

import numpy as np

from ..base.progress import Progress
from ..image.arrays import convert_to_array, convert_to_tensor, run_in_bands
from ..image.repeat import Repeat, read_pattern_window
from .codes import NO_INK, convert_to_lab, unpack_rgb

# A fringe color's maximum distance from a blend of the two inks, as a fraction of their distance.
MAX_BLEND_DEVIATION = 0.2
# Soft edges are narrower than this, in pixels. It bounds the kernels and each band's margin.
MAX_FRINGE_WIDTH = 32


def remove_fringes(
    labels: np.ndarray,
    colors: np.ndarray,
    inks: np.ndarray,
    width: int,
    repeat: Repeat,
    progress: Progress,
) -> np.ndarray:
    """Relabel runs of [H,W] `labels` thinner than `width` between a lighter and a darker ink."""
    import cv2  # Slow to import, and the host loads this module at start-up.

    width = min(width, MAX_FRINGE_WIDTH)
    order = np.argsort(convert_to_lab(inks)[:, 0])
    label_to_rank, rank_to_label = np.full((2, 256), NO_INK, np.uint8)
    label_to_rank[order], rank_to_label[: len(inks)] = np.arange(len(inks)), order
    channel_tables = np.zeros((3, 256), np.float32)
    # B, G, R is the byte order of a little-endian packed color.
    channel_tables[:, : len(inks)] = 255 * unpack_rgb(inks[order]).T[::-1]
    ranks = convert_to_tensor(cv2.LUT(labels, label_to_rank))
    pixel_repeat = repeat.round_to_pixels(*labels.shape)
    opening_kernel = np.ones((width | 1,) * 2, np.uint8)
    search_kernel = np.ones((2 * width + 1,) * 2, np.uint8)
    result, margin = np.empty_like(labels), 2 * width
    interior = np.s_[margin:-margin, margin:-margin]

    def defringe_band(band: slice) -> None:
        rows = range(band.start - margin, band.stop + margin)
        window = convert_to_array(
            read_pattern_window(ranks, pixel_repeat, rows, range(-margin, len(labels.T) + margin))
        )
        window = _remove_isolated_pixels_(_connect_diagonals_(window[..., 0]))
        is_constant = cv2.erode(window, opening_kernel) == cv2.dilate(window, opening_kernel)
        is_thin = cv2.dilate(is_constant.view(np.uint8), opening_kernel)[interior] == 0
        center = window[interior]
        dark = cv2.erode(window, search_kernel)[interior]
        light = cv2.dilate(window, search_kernel)[interior]
        offset, span = [], []
        for pixels, table in zip(
            cv2.split(colors[band, :, None].view(np.uint8)), channel_tables, strict=False
        ):
            start = cv2.LUT(dark, table)
            offset.append(pixels - start)
            span.append(cv2.LUT(light, table) - start)
        squared_length = _compute_dot_product(span, span)
        projection = _compute_dot_product(offset, span)
        excess = _compute_dot_product(offset, offset) - MAX_BLEND_DEVIATION**2 * squared_length
        is_blend = excess * squared_length < projection * projection
        is_fringe = is_thin & (dark < center) & (center < light) & (light < NO_INK) & is_blend
        nearer = dark + (light - dark) * (2 * projection > squared_length)
        result[band] = cv2.LUT(center + (nearer - center) * is_fringe, rank_to_label)

    run_in_bands(defringe_band, len(labels), len(labels.T), min_rows=2 * margin, progress=progress)
    return result


def _connect_diagonals_(ranks: np.ndarray) -> np.ndarray:
    """Make diagonal 1 px lines 4-connected, so that they are not removed as specks."""
    import cv2

    is_background = (ranks == cv2.medianBlur(ranks, 3)) & (ranks != NO_INK)
    left, right = slice(None, -1), slice(1, None)
    for start, end in ((left, right), (right, left)):
        line, neighbor = ranks[:-1, start], ranks[:-1, end]
        is_diagonal = (line == ranks[1:, end]) & (neighbor == ranks[1:, start]) & (line != NO_INK)
        is_gap = is_diagonal & is_background[:-1, end] & ~is_background[:-1, start]
        neighbor += (line - neighbor) * is_gap
    return ranks


def _remove_isolated_pixels_(ranks: np.ndarray) -> np.ndarray:
    """Replace isolated pixels by their 3x3 median, which is much faster than despeckling them."""
    import cv2

    center = ranks[1:-1, 1:-1]
    median = cv2.medianBlur(ranks, 3)[1:-1, 1:-1]
    is_isolated = (center != NO_INK) & (median != NO_INK)
    for neighbor in (ranks[:-2, 1:-1], ranks[2:, 1:-1], ranks[1:-1, :-2], ranks[1:-1, 2:]):
        is_isolated &= center != neighbor
    center += (median - center) * is_isolated
    return ranks


def _compute_dot_product(first: list[np.ndarray], second: list[np.ndarray]) -> np.ndarray:
    return first[0] * second[0] + first[1] * second[1] + first[2] * second[2]
