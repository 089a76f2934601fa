"""Motifs as the packer sees them: circles that cover the outline, in the motif's own pixels.

Points are complex numbers, x + iy with y down, relative to the motif's centroid.
"""

from dataclasses import dataclass

import numpy as np

MIN_ALPHA = 0.01
CIRCLE_COUNT = 24
THUMBNAIL_SIDE = 56
HULL_OCCUPANCY = 0.8  # Neighbors rarely enter more than the rest of a motif's convex hull.
# Feature distances below which two motifs count as the same, and as similar.
SAME_DISTANCE, SIMILAR_DISTANCE = 0.03, 0.22
SIMILAR_WEIGHT, HEAVY_WEIGHT = 0.25, 0.8


@dataclass(frozen=True)
class Shapes:
    """One row per motif."""

    origins: np.ndarray  # The centroid, from the top left corner of the image.
    centers: np.ndarray  # [N,CIRCLE_COUNT]
    radii: np.ndarray  # [N,CIRCLE_COUNT]
    lengths: np.ndarray  # The image's longer side.
    paint_areas: np.ndarray
    cover_areas: np.ndarray  # The area that neighbors cannot use.
    perimeters: np.ndarray  # Of the convex hull.
    colors: np.ndarray  # [N,3]

    def compute_likeness(self) -> np.ndarray:
        """Return [N,N] costs of being neighbors: over 1 for copies, near 0 for unlike motifs."""
        solidity = np.sqrt(self.paint_areas) / self.perimeters
        features = np.column_stack([self.colors, 0.15 * np.log(self.paint_areas), 2 * solidity])
        squares = sum((column[:, None] - column) ** 2 for column in features.T)
        same, similar = (np.exp(-squares / x**2) for x in (SAME_DISTANCE, SIMILAR_DISTANCE))
        # The eye joins the heaviest motifs into lines, whatever their colors.
        heaviness = self.paint_areas / self.paint_areas.max()
        return same + SIMILAR_WEIGHT * similar + HEAVY_WEIGHT * np.outer(heaviness, heaviness)


def find_alpha_window(is_visible: np.ndarray) -> tuple[slice, slice] | None:
    """Return the bounding box of a boolean mask, or None if it is empty."""
    rows, columns = np.flatnonzero(is_visible.any(1)), np.flatnonzero(is_visible.any(0))
    return np.s_[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1] if len(rows) else None


def measure_shape(image: np.ndarray) -> tuple[object, ...]:
    """Return the fields of `Shapes` for one premultiplied [H,W,4] image."""
    import cv2  # Slow to import, and the host loads this module at startup.

    height, width = image.shape[:2]
    stride = -(-max(height, width) // THUMBNAIL_SIDE)
    is_visible = np.pad(image[..., 3] > MIN_ALPHA, ((0, -height % stride), (0, -width % stride)))
    block = np.ones((stride, stride), np.uint8)
    cells = cv2.dilate(is_visible.view(np.uint8), block, anchor=(0, 0))[::stride, ::stride]
    rows, columns = cells.nonzero()
    depths = cv2.distanceTransform(np.pad(cells, 1), cv2.DIST_L2, 5)[1:-1, 1:-1][rows, columns]
    points = (columns + 0.5 + 1j * (rows + 0.5)).astype(np.complex64)
    centers, radii, excess = _fit_circles(points, depths - 1)
    hull = cv2.convexHull(np.column_stack([columns, rows]).astype(np.float32))
    perimeter = cv2.arcLength(hull, True) + 4
    *color, opacity = cv2.mean(image)
    origin = points.mean()
    return (
        origin * stride,
        (centers - origin) * stride,
        (radii + np.sqrt(0.5)) * stride,  # Reaches the corners of each cell.
        max(height, width),
        opacity * height * width,
        max(len(points) + perimeter * excess / 2, HULL_OCCUPANCY * cv2.contourArea(hull))
        * stride**2,
        perimeter * stride,
        np.array(color) / opacity,
    )


def _fit_circles(points: np.ndarray, depths: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Return centers and radii that cover `points`, and the most that a radius exceeds its depth.

    Each step adds the largest inscribed circle that reaches the least covered point.
    """
    gaps, owners = np.full(len(points), np.inf, np.float32), np.zeros(len(points), np.intp)
    indices = [int(depths.argmax())]
    while True:
        new_gaps = abs(points - points[indices[-1]]) - depths[indices[-1]]
        owners[new_gaps < gaps] = len(indices) - 1
        np.minimum(gaps, new_gaps, out=gaps)
        if len(indices) == CIRCLE_COUNT:
            break
        target = gaps.argmax()
        misses = abs(points - points[target]) - depths
        indices.append(
            int(np.where(misses <= 0.35 * max(0.0, float(gaps[target])), depths, -1).argmax())
        )
    growth = np.zeros(CIRCLE_COUNT, np.float32)
    np.maximum.at(growth, owners, gaps)
    return points[indices], depths[indices] + growth, float(growth.max())
