"""Canny tracers: functions from a low and a high hysteresis threshold to an edge mask."""

from collections.abc import Callable

import numpy as np
from torch import Tensor

MAX_SOBEL_RESPONSE = 4 * 255  # For a step from black to white in a uint8 image.
MAX_THRESHOLD = 0.7
RIDGE_GRADIENT_SCALE = (
    30_000  # Nearly the int16 range, so that a broad ridge still has a single maximum.
)
MIN_CONTOUR_PROBABILITY = 0.1
MIN_RIDGE_HIGH_THRESHOLD = 0.2  # Applies even if the coverage is then below its target.
MIN_CONTOUR_LENGTH_FRACTION = 0.04  # Of the short side. Shorter components are noise.

Tracer = Callable[[float, float], np.ndarray]
Gradients = tuple[np.ndarray, np.ndarray]


def convert_to_gray_bytes(luma: Tensor) -> np.ndarray:
    import cv2  # Slow to import, and the host loads this module at startup.

    return cv2.convertScaleAbs(luma[0, 0].cpu().numpy(), alpha=255)


def compute_sobel_gradients(gray: np.ndarray) -> Gradients:
    import cv2

    blurred = cv2.GaussianBlur(gray, (5, 5), 1.0)
    return cv2.Sobel(blurred, cv2.CV_16S, 1, 0), cv2.Sobel(blurred, cv2.CV_16S, 0, 1)


def create_edge_tracer(gradients: Gradients, width: int) -> Tracer:
    return _create_canny_tracer(*gradients, MAX_SOBEL_RESPONSE, width)


def create_ridge_tracer(contours: Tensor, short_side: int, width: int) -> Tracer:
    """Return a tracer for `contours`, the probabilities from the contour head."""
    trace_edges = _create_canny_tracer(
        *_compute_ridge_normals(contours),
        RIDGE_GRADIENT_SCALE,
        width,
        MIN_CONTOUR_LENGTH_FRACTION * short_side,
    )
    return lambda low, high: trace_edges(low, max(high, MIN_RIDGE_HIGH_THRESHOLD))


def _compute_ridge_normals(contours: Tensor) -> Gradients:
    """Return ridge normals scaled by probability, so that Canny's detector traces the maxima."""
    import cv2

    probabilities = contours[0, 0].cpu().contiguous().numpy()
    blurred = cv2.GaussianBlur(probabilities, (0, 0), max(1.5, min(probabilities.shape) / 400))
    xx, yy, xy = (cv2.Sobel(blurred, cv2.CV_32F, *order) for order in ((2, 0), (0, 2), (1, 1)))
    magnitudes = ((probabilities + blurred) / 2 - MIN_CONTOUR_PROBABILITY).clip(0, 1) * (
        MAX_THRESHOLD * RIDGE_GRADIENT_SCALE
    )
    magnitudes *= xx + yy < 0  # A positive Laplacian marks a flank, which would produce spurs.
    dx, dy = cv2.polarToCart(magnitudes, cv2.phase(yy - xx, -2 * xy) / 2)
    return dx.astype(np.int16), dy.astype(np.int16)


def _create_canny_tracer(
    dx: np.ndarray, dy: np.ndarray, gradient_scale: float, width: int, min_length: float = 0
) -> Tracer:
    import cv2

    kernel = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (width, width))

    def trace_edges(low: float, high: float) -> np.ndarray:
        edges = cv2.Canny(dx, dy, low * gradient_scale, high * gradient_scale, L2gradient=True)
        if min_length:
            _, labels, statistics, _ = cv2.connectedComponentsWithStats(edges)
            edges *= (statistics[:, cv2.CC_STAT_AREA] >= min_length).take(
                np.asarray(labels, np.intp)
            )
        return cv2.dilate(edges, kernel)

    return trace_edges
