"""Find the largest crop of an image that holds whole periods of its design, by autocorrelation."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..image.alpha import premultiply_alpha, unpremultiply_alpha_
from ..image.arrays import convert_to_array, convert_to_tensor
from ..image.filters import apply_gaussian_blur
from ..image.repeat import NO_REPEAT, Repeat
from ..image.resample import downsample_batch
from ..image.windows import Size, limit_size
from .seam_metric import has_visible_seam

# Tried in order: coarse scales tolerate irregular bricks, and fine ones resolve a weave.
ANALYSIS_SIDES = (128, 320, 800)
MIN_SIDE = 24
MIN_OVERLAP_FRACTION, MIN_OVERLAP = 0.04, 5
MAX_SLOPE = 0.07  # A skew of 4 degrees.
SLOPE_PENALTY = 0.1  # The fraction of its score that the steepest direction loses.
# A period needs two shifts above the first score, or one above the second.
MIN_SCORE, MIN_SINGLE_SCORE = 0.4, 0.75
MAX_EVIDENCE_FRACTION = 0.7  # Longer shifts overlap too little to prove a period.
MIN_CROP_FRACTION = 0.4  # If no longer shift matches, only a part of the image repeats.
MIN_MISMATCH = 0.05  # With less, the design is constant along the axis.
MAX_MISMATCH_RATIO, MISMATCH_TOLERANCE = 1.8, 0.1
WHOLE_TOLERANCE = 0.9  # In pixels: an image this near to whole periods is not cropped.
SAMPLED_ROW_COUNT = 128
UNRELATED_DIFFERENCE = math.sqrt(2)  # Of two independent pixels, relative to their deviation.
MAX_REFINEMENT_SIDE = 512
DISTANCE_PENALTY, MISMATCH_EPSILON = 0.1, 1e-3


class Edge(NamedTuple):
    """One side of the crop, as a vector along its axis and across it."""

    length: int
    skew: int = 0


def crop_to_periods(images: Tensor, repeat: Repeat) -> tuple[Tensor, Size]:
    """Return [B,C,H,W] `images` without skew, and the size of the crop at their top left corner.

    The pixels beyond the crop continue its edges. An axis without a period is not cropped.
    """
    if repeat.slide:
        transposed, (columns, rows) = crop_to_periods(images.mT, repeat.transposed)
        return transposed.mT, (rows, columns)
    down, right = _find_edges(images, repeat) if repeat.wraps else (None, None)
    x_slope, y_slope = (edge.skew / edge.length if edge else None for edge in (down, right))
    if x_slope or y_slope:
        # If only one axis has a period, assume that the skew is a rotation.
        upright = _remove_skew(
            images,
            -(y_slope or 0) if x_slope is None else x_slope,
            -(x_slope or 0) if y_slope is None else y_slope,
        )
        if any(upright_edges := _find_edges(upright, repeat)):
            images, (down, right) = upright, upright_edges
    height, width = images.shape[2:]
    return images, (down.length if down else height, right.length if right else width)


def _find_edges(images: Tensor, repeat: Repeat) -> tuple[Edge | None, Edge | None]:
    height, width = images.shape[2:]
    source = premultiply_alpha(images)
    sizes = dict.fromkeys(limit_size((height, width), side**2) for side in ANALYSIS_SIDES)
    finest = downsample_batch(source, [*sizes][-1])
    down = right = None
    for size in sizes:
        if min(size) < MIN_SIDE:
            continue
        correlation = _compute_autocorrelation(downsample_batch(finest, size))
        if repeat.wraps_y and not down:
            down = _find_edge(source.mT, correlation.T, repeat.transposed, 0)
        if repeat.wraps_x and not right:
            drop = round(repeat.drop * (down.length if down else height))
            right = _find_edge(source, correlation, repeat, drop)
        if (down or not repeat.wraps_y) and (right or not repeat.wraps_x):
            break
    return down, right


def _compute_autocorrelation(thumbnails: Tensor) -> Tensor:
    """Return the normalized correlation of gradients, [2H,2W], with negative shifts wrapped."""
    channels = thumbnails.flatten(0, 1)
    # The first principal component separates colors of equal brightness too.
    axis = torch.linalg.eigh(torch.atleast_2d(channels[:, ::3, ::3].flatten(1).cov()))[1][:, -1]
    plane = torch.einsum("c,chw->hw", axis, channels)[None, None]
    plane = apply_gaussian_blur(plane, 1.0, NO_REPEAT)[0, 0]
    gradients = torch.stack(torch.gradient(plane))
    size = [2 * side for side in plane.shape]
    spectra = torch.fft.rfft2(gradients, size)
    products = torch.fft.irfft2((spectra * spectra.conj()).sum(0), size)
    energy = gradients.square().sum(0)
    # The energy inside the overlap, for each shift: a difference of cumulative sums per axis.
    for _ in range(2):
        sums = energy.cumsum(0)
        reverse_sums = energy.flip(0).cumsum(0)
        energy = torch.cat([sums.flip(0), 0 * sums[:1], reverse_sums[:-1]]).T
    opposite_energy = energy.flip(0, 1).roll((1, 1), (0, 1))
    return 2 * products / (energy + opposite_energy + 1e-5 * products[0, 0] + 1e-9)


def _find_edge(images: Tensor, correlation: Tensor, repeat: Repeat, drop: int) -> Edge | None:
    """Return the longest shift along x that, with `drop` pixels along y, repeats the design."""
    height, width = images.shape[2:]
    y_scale, x_scale = 2 * height / correlation.shape[0], 2 * width / correlation.shape[1]
    slope = _estimate_slope(correlation, drop / y_scale)
    scores = _score_shifts(correlation, slope, drop / y_scale)
    if not (peaks := _find_peaks(scores, width / x_scale)):
        return None
    periods = _find_peaks(_score_shifts(correlation, slope, 0), width / x_scale) if drop else peaks
    period = _find_extension(scores, peaks[-1], periods)
    if (peaks[-1] + period) * x_scale < MIN_CROP_FRACTION * width:
        return None

    def refine_shift(shift: float, drop: int) -> Edge:
        estimate = Edge(round(shift * x_scale), round(slope * shift * y_scale))
        return _refine_edge(images, estimate, drop, radius)

    radius = math.ceil(1.5 * x_scale)
    edge = refine_shift(peaks[-1], drop)
    is_tile = not has_visible_seam(images, repeat)
    # Gradients alone confuse equally wide stripes of different colors, which would spoil a tile.
    if is_tile and not _has_related_colors(images, edge.length, drop + edge.skew):
        return Edge(width)
    if is_tile and periods and not edge.skew:
        longest_period = refine_shift(periods[-1], 0) if drop else edge
        shortest_period = longest_period.length / round(periods[-1] / periods[0])
        remainder = math.remainder(width - edge.length, shortest_period)
        if abs(remainder) < WHOLE_TOLERANCE:
            return Edge(width)
    if period:
        extension = refine_shift(period, 0)
        estimate = Edge(edge.length + extension.length, edge.skew + extension.skew)
        edge = _refine_edge(images, estimate, drop, radius)
    return edge


def _has_related_colors(images: Tensor, x_shift: int, y_shift: int) -> bool:
    """Return whether the shifted images differ less than unrelated pixels of them do."""
    rows = torch.linspace(0, images.shape[2] - abs(y_shift) - 1, SAMPLED_ROW_COUNT).long()
    first, second = (images[:, :, rows + max(0, shift)] for shift in (-y_shift, y_shift))
    difference = (first[..., :-x_shift] - second[..., x_shift:]).abs().mean()
    deviation = (first - first.mean((2, 3), keepdim=True)).abs().mean()
    return bool(difference < UNRELATED_DIFFERENCE * deviation)


def _sample_rays(correlation: Tensor, slopes: Tensor, offset: float) -> Tensor:
    """Return [slopes,shifts]: the correlation along rays from the shift (0, `offset`)."""
    width = correlation.shape[1] // 2
    columns = torch.arange(width - max(MIN_OVERLAP, round(MIN_OVERLAP_FRACTION * width)) + 1)
    rows = offset + slopes[:, None] * columns
    above, below = (
        correlation[(rows.floor().long() + i) % len(correlation), columns] for i in (0, 1)
    )
    return above.lerp(below, rows - rows.floor())


def _estimate_slope(correlation: Tensor, offset: float) -> float:
    """Return the direction near the x axis along which the design repeats best."""
    step_count = math.ceil(MAX_SLOPE * correlation.shape[1])
    slopes = torch.linspace(-MAX_SLOPE, MAX_SLOPE, 2 * step_count + 1)
    scores = _sample_rays(correlation, slopes, offset).relu().pow(3).sum(1)
    return float(slopes[(scores * (1 - SLOPE_PENALTY * slopes.abs() / MAX_SLOPE)).argmax()])


def _score_shifts(correlation: Tensor, slope: float, offset: float) -> Tensor:
    """Return each shift's score along a ray: 1 for an exact match, and 0 for a typical one."""
    mismatches = 1 - _sample_rays(correlation, torch.tensor([slope]), offset)[0]
    typical_mismatch = mismatches.median().clamp_max(1)
    if typical_mismatch < MIN_MISMATCH:
        return torch.zeros_like(mismatches)
    return 1 - mismatches / typical_mismatch


def _find_peaks(scores: Tensor, width: float) -> list[float]:
    """Return the subpixel shifts at which the design recurs, in ascending order."""
    scores = scores[: round(MAX_EVIDENCE_FRACTION * width) + 2]
    left, center, right = scores[:-2], scores[1:-1], scores[2:]
    # Exclude the shoulder of the trivial match at shift 0.
    is_past_origin = (scores <= 0.1).cummax(0).values[1:-1]
    indices = ((center > left) & (center >= right) & is_past_origin).nonzero()[:, 0]
    left, center, right = left[indices], center[indices], right[indices]
    vertex = (right - left) / (2 * ((center - left) + (center - right)))
    lengths, heights = indices + 1 + vertex, center + vertex * (right - left) / 4
    if not ((heights > MIN_SINGLE_SCORE).any() or (heights > MIN_SCORE).sum() > 1):
        return []
    # A near miss, such as the wrong course of a brick wall, matches much worse than a period.
    max_mismatch = MAX_MISMATCH_RATIO * (1 - heights.max()).relu() + MISMATCH_TOLERANCE
    return lengths[(heights > MIN_SCORE) & (1 - heights <= max_mismatch)].tolist()


def _find_extension(scores: Tensor, length: float, periods: list[float]) -> float:
    """Return the longest period whose sum with `length` still matches, or 0.

    The overlap there is too narrow to locate a peak alone: inside one stripe, all shifts match.
    """
    for period in reversed(periods):
        index = round(length + period)
        if index < len(scores) and scores[index - 1 : index + 2].max() > MIN_SCORE:
            return period
    return 0


def _refine_edge(images: Tensor, estimate: Edge, drop: int, radius: int) -> Edge:
    """Return the best match at full resolution, within `radius` pixels of `estimate`."""
    import cv2  # Slow to import, and the host loads this module at startup.

    height, width = images.shape[2:]
    length, skew = estimate
    shift = drop + skew
    rows = range(max(0, radius - shift), min(height, height - shift - radius))
    column_count = min(MAX_REFINEMENT_SIDE, width - length - radius)
    if not rows or column_count < 1 or length <= radius:
        return estimate
    scores = np.zeros((2 * radius + 1,) * 2, np.float32)
    for image in images.split(1):
        template = image[..., rows.start : rows.stop, :column_count]
        area = image[
            ...,
            rows.start + shift - radius : rows.stop + shift + radius,
            length - radius : length + column_count + radius,
        ]
        # One channel takes a third of the time. That with the most contrast locates edges best.
        channel = int(template[0, :, ::3, ::3].var((1, 2), correction=0).argmax())
        planes = (convert_to_array(x[:, channel, None]) for x in (area, template))
        scores += cv2.matchTemplate(next(planes), next(planes), cv2.TM_CCOEFF_NORMED)
    # Where many shifts match equally, as along a stripe, prefer the estimate and no skew.
    offsets = np.arange(-radius, radius + 1)
    distances = (abs(offsets + skew)[:, None] + abs(offsets)) / radius
    costs = (len(images) - scores + MISMATCH_EPSILON) * (1 + DISTANCE_PENALTY * distances)
    row, column = divmod(int(costs.argmin()), len(offsets))
    skew += row - radius
    return Edge(length + column - radius, skew if abs(skew) > 1 else 0)


def _remove_skew(images: Tensor, x_slope: float, y_slope: float) -> Tensor:
    """Shear `images` by `x_slope` per row and `y_slope` per column, and crop to valid pixels."""
    import cv2

    height, width = images.shape[2:]
    row_count = max(1, height - math.ceil(abs(y_slope) * width))
    column_count = max(1, width - math.ceil(abs(x_slope) * height))
    left, top = max(0, -x_slope * row_count), max(0, -y_slope * column_count)
    matrix = np.array([[1, x_slope, left], [y_slope, 1, top]])
    warped = (
        cv2.warpAffine(
            convert_to_array(image),
            matrix,
            (column_count, row_count),
            flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        for image in premultiply_alpha(images).split(1)
    )
    return unpremultiply_alpha_(torch.cat([convert_to_tensor(array) for array in warped]))
