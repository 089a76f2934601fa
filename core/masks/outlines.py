"""The pattern prior: a mask of an image's outlines, by Canny's detector."""

import math

import numpy as np
import torch
from torch import Tensor

from ..color.spaces import compute_luma
from ..image.repeat import NO_REPEAT, Repeat, pad_tile
from .edge_tracing import (
    MAX_SOBEL_RESPONSE,
    MAX_THRESHOLD,
    Gradients,
    Tracer,
    compute_sobel_gradients,
    convert_to_gray_bytes,
    create_edge_tracer,
    create_ridge_tracer,
)

DEFAULT_COVERAGE = 0.08
DEFAULT_WIDTH = 3
# The lower bound of the search, which excludes noise and JPEG blocks in flat areas.
MIN_THRESHOLD = 0.045
INITIAL_THRESHOLD = 0.2
ESTIMATE_STRIDE, ESTIMATE_FACTOR = 5, 1.6
LOW_THRESHOLD_RATIO = 0.5
MAX_SEARCH_STEPS = 9
COVERAGE_TOLERANCE = 0.05
# The padding in pixels over which hysteresis connects edges across a seam.
REPEAT_MARGIN = 48
FLAT_EDGE_THRESHOLD = 0.06
MAX_FLAT_RANGE = 1
BACKGROUND_KERNEL_SIZE = 25
MIN_BACKGROUND_FLAT_FRACTION = 0.25


def detect_outlines(
    image: Tensor,
    *,
    thresholds: tuple[float, float] | None = None,
    coverage: float = DEFAULT_COVERAGE,
    tolerance: float = COVERAGE_TOLERANCE,
    width: int = DEFAULT_WIDTH,
    feather: float = 0.0,
    repeat: Repeat = NO_REPEAT,
    contours: Tensor | None = None,
    include_flat_edges: bool = False,
) -> Tensor:
    """Return a [1,1,H,W] outline mask. Without `thresholds`, it covers about `coverage`.

    If `contours` holds probabilities, trace their ridges instead of the edges of `image`.
    Optionally add a second channel: every edge next to a flat background, at any coverage.
    """
    import cv2  # Slow to import, and the host loads this module at startup.

    margin = REPEAT_MARGIN + width + math.ceil(4 * feather) if repeat.wraps else 0
    selection = tuple(slice(margin, margin + side) for side in image.shape[2:])
    gray = convert_to_gray_bytes(pad_tile(compute_luma(image), repeat, margin))
    if contours is None:
        gradients = compute_sobel_gradients(gray)
        trace_edges = create_edge_tracer(gradients, width)
    else:
        padded_contours = pad_tile(contours, repeat, margin)
        trace_edges = create_ridge_tracer(padded_contours, min(image.shape[2:]), width)
    if thresholds:
        edges = trace_edges(*thresholds)
    else:
        initial_threshold = INITIAL_THRESHOLD
        if contours is None:
            initial_threshold = _estimate_threshold(gradients, selection, coverage)
        _, edges = _search_threshold(trace_edges, selection, coverage, initial_threshold, tolerance)
    masks = [edges]
    if include_flat_edges:
        masks.append(_trace_flat_edges(gray, trace_edges))
    if feather:
        masks = [cv2.GaussianBlur(mask, (0, 0), feather) if mask.any() else mask for mask in masks]
    channels = np.stack([mask[selection] for mask in masks])
    return torch.from_numpy(channels).to(image.device)[None] / 255


def find_thresholds(image: Tensor, valid_mask: Tensor) -> tuple[float, float]:
    """Return the thresholds at which outlines cover DEFAULT_COVERAGE of `valid_mask`."""
    selection = np.nonzero(valid_mask[0, 0].cpu().numpy())
    trace_edges = create_edge_tracer(
        compute_sobel_gradients(convert_to_gray_bytes(compute_luma(image))), DEFAULT_WIDTH
    )
    high, _ = _search_threshold(
        trace_edges, selection, DEFAULT_COVERAGE, INITIAL_THRESHOLD, COVERAGE_TOLERANCE
    )
    return LOW_THRESHOLD_RATIO * high, high


def _trace_flat_edges(gray: np.ndarray, trace_edges: Tracer) -> np.ndarray:
    """Return the edges of flat-color motifs and lettering."""
    import cv2

    local_range = cv2.morphologyEx(gray, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8))
    flat_mask = (local_range <= MAX_FLAT_RANGE).view(np.uint8) * np.uint8(255)
    # Isolated flat pixels in a photograph are not background.
    kernel_size = BACKGROUND_KERNEL_SIZE, BACKGROUND_KERNEL_SIZE
    is_background = cv2.blur(flat_mask, kernel_size) > 255 * MIN_BACKGROUND_FLAT_FRACTION
    if not is_background.any():
        return np.zeros_like(gray)
    near_background = cv2.dilate(is_background.view(np.uint8), np.ones(kernel_size, np.uint8))
    edges = trace_edges(LOW_THRESHOLD_RATIO * FLAT_EDGE_THRESHOLD, FLAT_EDGE_THRESHOLD)
    return edges * near_background


def _estimate_threshold(
    gradients: Gradients, selection: tuple[slice, ...], coverage: float
) -> float:
    """Use a quantile of the gradient magnitude, since edges are about as wide as traced lines."""
    dx, dy = (x[selection][::ESTIMATE_STRIDE, ::ESTIMATE_STRIDE] for x in gradients)
    magnitudes = np.hypot(dx, dy).ravel()
    rank = int((1 - coverage) * (len(magnitudes) - 1))
    estimate = ESTIMATE_FACTOR * float(np.partition(magnitudes, rank)[rank]) / MAX_SOBEL_RESPONSE
    return min(MAX_THRESHOLD, max(MIN_THRESHOLD, estimate))


def _search_threshold(
    trace_edges: Tracer,
    selection: tuple[slice | np.ndarray, ...],
    coverage: float,
    high: float,
    tolerance: float,
) -> tuple[float, np.ndarray]:
    """Return the high threshold and the mask nearest to `coverage`, by a bracketed search."""
    lower_bound, upper_bound = MIN_THRESHOLD, MAX_THRESHOLD
    attempts = []
    for step in range(MAX_SEARCH_STEPS):
        mask = trace_edges(LOW_THRESHOLD_RATIO * high, high)
        actual_coverage = np.count_nonzero(mask[selection]) / mask[selection].size
        # If all edges have equal magnitude, prefer excess coverage to an empty mask.
        attempts.append(
            (abs(actual_coverage - coverage) if actual_coverage else math.inf, high, mask)
        )
        lower_bound, upper_bound = (
            (high, upper_bound) if actual_coverage > coverage else (lower_bound, high)
        )
        if attempts[-1][0] <= tolerance * coverage or upper_bound < 1.02 * lower_bound:
            break
        # In photographs, coverage is about proportional to 1 / threshold**2. Otherwise, bisect.
        estimate = max(MIN_THRESHOLD, high * math.sqrt(actual_coverage / coverage))
        high = (
            estimate
            if step < 3 and lower_bound <= estimate < upper_bound
            else math.sqrt(lower_bound * upper_bound)
        )
    return min(attempts, key=lambda attempt: attempt[0])[1:]
