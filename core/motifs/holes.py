"""Find the gaps between placed motifs."""

import math

import numpy as np

from .packing import Packer
from .placements import Placements

GRID_CELLS_PER_MOTIF = 24**2
MIN_FIT = 0.8  # Of a filler's radius; its neighbors make way for the rest.


def find_holes(packer: Packer, placed: Placements, radius: float, max_count: int) -> np.ndarray:
    """Return the centers of up to `max_count` holes that about fit `radius`, largest first."""
    import cv2  # Slow to import, and the host loads this module at startup.

    tile = packer.tile
    cell = math.sqrt(tile.width * tile.height / (len(placed) * GRID_CELLS_PER_MOTIF))
    centers, radii = packer.get_circles(placed)
    margin = math.isqrt(GRID_CELLS_PER_MOTIF)
    height, width = math.ceil(tile.height / cell), math.ceil(tile.width / cell)
    is_free = np.ones((height + 2 * margin, width + 2 * margin), np.uint8)
    reach = margin * cell + (abs(centers) + radii).max()
    indices, offsets = tile.list_copies(placed.positions, reach)
    points = (centers[indices] + (placed.positions[indices] + offsets)[:, None]) / cell
    circles = np.stack(
        [points.real + margin - 0.5, points.imag + margin - 0.5, radii[indices] / cell]
    )
    for x, y, size in (16 * circles).reshape(3, -1).T.round().astype(int).tolist():
        cv2.circle(is_free, (x, y), size, 0, -1, shift=4)
    depths = cv2.distanceTransform(is_free, cv2.DIST_L2, 5)
    is_peak = depths == cv2.dilate(depths, np.ones((3, 3), np.uint8))
    rows, columns = is_peak[margin:-margin, margin:-margin].nonzero()
    peaks = (columns + 0.5 + 1j * (rows + 0.5)) * cell
    clearances = depths[rows + margin, columns + margin] * cell
    for normal, limit in tile.list_walls():
        clearances = np.minimum(clearances, (peaks / normal).real - limit)

    holes: list[complex] = []
    offsets = tile.list_offsets(margin * cell)
    min_clearance = MIN_FIT * radius + packer.spacing / 2
    while len(holes) < max_count and clearances.max(initial=0) > max(0, min_clearance):
        holes.append(peaks[clearances.argmax()])
        distances = abs(peaks - (holes[-1] + offsets)[:, None]).min(0)
        clearances = np.minimum(clearances, distances / 2 - radius / 2)
    return np.array(holes, complex)
