"""Group the marks on a sheet into motifs."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..base.errors import InputError
from .ground import NO_GROUND_MESSAGE

GRID_SIDE = 1024
MIN_FRAME_FRACTION = 0.7  # Of the length of a side.
MAX_FRAME_DEPTH = 0.35  # A deeper band is part of a scene.
MARGIN_CELLS = 3


class MotifRegion(NamedTuple):
    rows: slice
    columns: slice
    cells: np.ndarray  # A boolean mask, with one value per `stride` x `stride` pixels.
    stride: int

    def create_mask(self) -> np.ndarray:
        mask = self.cells.repeat(self.stride, 0).repeat(self.stride, 1)
        return mask[: self.rows.stop - self.rows.start, : self.columns.stop - self.columns.start]


def find_regions(
    is_mark: np.ndarray, gap: float, min_size: float, drop_frame: bool
) -> list[MotifRegion]:
    """Return the regions in reading order. `gap` and `min_size` are fractions of the short side."""
    import cv2  # Slow to import, and the host loads this module at startup.

    height, width = is_mark.shape
    stride = -(-min(height, width) // GRID_SIDE)
    block = np.ones((stride, stride), np.uint8)
    padded = np.pad(is_mark.view(np.uint8), ((0, -height % stride), (0, -width % stride)))
    marks = np.ascontiguousarray(cv2.dilate(padded, block, anchor=(0, 0))[::stride, ::stride])
    if drop_frame:
        _erase_frame_(marks)
    radius = gap * min(marks.shape) / 2
    distances = cv2.distanceTransform(1 - marks, cv2.DIST_L2, 5)
    _, labels, boxes, _ = cv2.connectedComponentsWithStats((distances <= radius).view(np.uint8))
    lengths = boxes[:, 2:4].max(1) - 2 * int(radius)
    kept = 1 + np.flatnonzero(lengths[1:] >= min_size * min(marks.shape))

    regions = []
    for label in _sort_in_reading_order(kept, boxes):
        left, top, box_width, box_height = boxes[label, :4].tolist()
        top, bottom = max(0, top - MARGIN_CELLS), top + box_height + MARGIN_CELLS
        left, right = max(0, left - MARGIN_CELLS), left + box_width + MARGIN_CELLS
        rows = slice(top * stride, min(height, bottom * stride))
        columns = slice(left * stride, min(width, right * stride))
        regions.append(MotifRegion(rows, columns, labels[top:bottom, left:right] == label, stride))
    return regions


def _erase_frame_(marks: np.ndarray) -> None:
    """Erase the scanner's lid or the paper's shadow: a band that runs along a side."""
    sides = [marks, marks[::-1], marks.T, marks.T[::-1]]
    if not any(side[0].any() for side in sides):
        return
    from scipy.ndimage import median_filter  # Slow to import.

    # The median ignores the motifs that touch the band.
    depths = [
        median_filter(np.where(side.all(0), len(side), side.argmin(0)), side.shape[1] // 2 | 1)
        for side in sides
    ]
    for side, depth in zip(sides, depths, strict=True):
        if np.mean(depth > 0) >= MIN_FRAME_FRACTION:
            if depth.mean() > MAX_FRAME_DEPTH * len(side):
                raise InputError(NO_GROUND_MESSAGE)
            side[np.arange(len(side))[:, None] < depth + MARGIN_CELLS] = 0


def _sort_in_reading_order(labels: np.ndarray, boxes: np.ndarray) -> Iterator[int]:
    """A row consists of the topmost box, and those that start above its center."""
    left, top, _, height = boxes[:, :4].T
    while len(labels):
        first = labels[top[labels].argmin()]
        is_in_row = top[labels] < top[first] + height[first] / 2
        yield from sorted(labels[is_in_row], key=lambda label: left[label])
        labels = labels[~is_in_row]
