"""The seam metric: how visible a tile's seams are. Used by Tile Pattern and Make Seamless.

A step is the mean absolute difference between two adjacent columns.
"""

from functools import cached_property

import torch
from torch import Tensor

from ..image.alpha import premultiply_alpha
from ..image.arrays import downsample_area
from ..image.repeat import Repeat, read_pattern_window
from .edge_matching import has_matching_edges

# Half a gray level, which keeps the metric finite if the tile's interior is constant.
MIN_STEP = 0.5 / 255
MAX_INVISIBLE_METRIC = 1.2
SAMPLED_COLUMN_COUNT = 64
ROWS_PER_BAND = 32
# The search radius for a frame at the seam: in pixels, or as a fraction of a large tile's width.
FRAME_RADIUS = 8
FRAME_WIDTH_FRACTION = 1 / 64
# A line is untextured below this fraction of its neighbors' variation along the seam.
SMOOTH_RATIO = 0.2
# The half-width of a soft edge, in pixels.
EDGE_RADIUS = 2
# A step this many times the median is an edge in the design.
EDGE_RATIO = 3
# A seam is invisible up to this prominence, if its seam metric is also invisible.
MAX_PROMINENCE = 1.7
# Noise can mask a seam per pixel, so it is also measured on averages of this many rows.
COARSE_ROW_COUNT = 16


def measure_seam(tile: Tensor, repeat: Repeat) -> float:
    """Return the maximum seam metric of [B,C,H,W] tiles. Values up to about 1 are invisible."""
    metrics = [0.0]
    for image in premultiply_alpha(tile).split(1):
        views = (image.mT, repeat.transposed), (image, repeat)
        for (view, layout), steps in zip(views, measure_steps(image), strict=True):
            # A mirrored tile has a different seam at each of its two edges.
            columns = [0, view.shape[3]] if layout.mirrored else [view.shape[3]]
            if layout.mirrored or layout.wraps_x:
                metrics += [Seam(view, layout, steps, x).measure_metric() for x in columns]
    return max(metrics)


def is_seamless(tiles: Tensor, repeat: Repeat) -> bool:
    """Return whether the seam metric of [B,C,H,W] `tiles` rates them as seamless."""
    return measure_seam(tiles, repeat) <= MAX_INVISIBLE_METRIC


def has_visible_seam(tiles: Tensor, repeat: Repeat) -> bool:
    """Return whether the seam at the right edge of any [B,C,H,W] tile is even faintly visible."""
    height, width = tiles.shape[2:]
    for tile in premultiply_alpha(tiles).split(1):
        for view in (tile, downsample_area(tile, (max(1, height // COARSE_ROW_COUNT), width))):
            seam = Seam(view, repeat, measure_steps(view)[1], width)
            if (
                seam.measure_metric() > MAX_INVISIBLE_METRIC
                or seam.measure_prominence() > MAX_PROMINENCE
            ):
                return True
            if seam.is_design_edge:  # Averaging rows would blur the edge match.
                break
    return False


class Seam:
    """The seam before `column` in the pattern of a [1,C,H,W] tile with column `steps`."""

    def __init__(self, tile: Tensor, repeat: Repeat, steps: Tensor, column: int) -> None:
        height, width = tile.shape[2:]
        self.tile, self.steps = tile[0], steps
        self.radius = radius = max(
            1, min(FRAME_RADIUS, width // 8), int(width * FRAME_WIDTH_FRACTION)
        )
        columns = range(column - radius - 1, column + radius + 1)
        self.strip = read_pattern_window(tile, repeat, range(height), columns)[0]
        self.row_steps = self.strip.diff(dim=2).abs_().mean(0)
        self.strip_steps = self.row_steps.mean(0)  # Index `radius` is the seam's step.
        self.interior_steps = steps[radius:-radius]

    def measure_metric(self) -> float:
        """Return the larger of the seam's step and a frame's, relative to the interior steps."""
        if not len(self.interior_steps):
            return 0.0
        reference_step = max(float(self.interior_steps.quantile(0.95)), MIN_STEP)
        before, step, after = self.strip_steps[self.radius - 1 : self.radius + 2].tolist()
        metric = step / max(reference_step, min(before, after))
        if metric > 1 and self.is_design_edge:
            metric = 1.0
        return max(metric, self._measure_frame(reference_step))

    def measure_prominence(self) -> float:
        """Return the seam step's excess over its neighbors, relative to the interior's excess.

        This detects a seam between smooth areas of a tile that has high contrast elsewhere.
        """
        if len(self.interior_steps) < 3 or self.is_design_edge:
            return 0.0
        seam_excess = _measure_excess(self.strip_steps)[self.radius - 1]
        return float(
            seam_excess / _measure_excess(self.interior_steps).quantile(0.99).clamp_min(MIN_STEP)
        )

    @cached_property
    def is_design_edge(self) -> bool:
        """Whether the seam lies on an edge that recurs in the interior, as with bricks."""
        start = max(0, self.radius - EDGE_RADIUS)
        peak = start + int(self.strip_steps[start : self.radius + EDGE_RADIUS + 1].argmax())
        return self._matches_design(peak) or self._matches_design(self.radius)

    def _measure_frame(self, reference_step: float) -> float:
        """Return the metric of a line that covers the seam for most of its length, or 0."""
        medians = self.row_steps.median(0).values
        left = int(medians[: self.radius + 1].argmax())
        right = int(medians[self.radius :].argmax()) + self.radius
        metric = float(min(medians[left], medians[right])) / self._measure_frame_reference(
            reference_step
        )
        if metric <= MAX_INVISIBLE_METRIC or (
            self._matches_design(left) and self._matches_design(right)
        ):
            return 0.0
        return metric

    def _measure_frame_reference(self, reference_step: float) -> float:
        """Return the step up to which a line along the seam is inconspicuous."""
        # The largest of several steps often exceeds `reference_step` by chance.
        reference = min(2 * reference_step, max(reference_step, float(self.interior_steps.max())))
        # On a plain background, a motif's steps do not mask a full-length line.
        columns = torch.linspace(
            self.radius, self.radius + len(self.interior_steps) - 1, SAMPLED_COLUMN_COUNT
        ).long()
        row_steps = (self.tile[..., columns + 1] - self.tile[..., columns]).abs_().mean(0)
        reference = min(reference, 3 * float(row_steps.median(0).values.quantile(0.95)))
        # Surrounding texture does not mask an untextured line.
        roughness = self.strip.diff(dim=1).abs_().sum((0, 1))
        if roughness[self.radius : self.radius + 2].max() < SMOOTH_RATIO * roughness[[0, -1]].min():
            reference /= 4
        return max(reference, 2 * MIN_STEP)

    def _matches_design(self, index: int) -> bool:
        is_edge = self.interior_steps > EDGE_RATIO * self.interior_steps.median() + MIN_STEP
        columns = is_edge.nonzero()[:, 0] + self.radius
        return has_matching_edges(
            self.strip[..., index : index + 2], self.tile, columns, self.steps[columns]
        )


def _measure_excess(steps: Tensor) -> Tensor:
    return steps[1:-1] - steps[:-2].maximum(steps[2:])


def measure_steps(tile: Tensor) -> tuple[Tensor, Tensor]:
    """Return a [1,C,H,W] tile's row and column steps, computed in bands that fit the CPU cache."""
    if tile.stride(2) < tile.stride(3):
        return measure_steps(tile.mT)[::-1]
    _, channel_count, height, width = tile.shape
    pixels = tile[0].permute(1, 2, 0)
    row_steps, column_step_sums = [], tile.new_zeros(width - 1, channel_count)
    for top in range(0, height, ROWS_PER_BAND):
        rows = pixels[top : top + ROWS_PER_BAND + 1]
        row_steps.append(rows.diff(dim=0).abs_().mean((1, 2)))
        column_step_sums += rows[:ROWS_PER_BAND].diff(dim=1).abs_().sum(0)
    return torch.cat(row_steps), column_step_sums.mean(1) / height
