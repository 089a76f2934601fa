"""The margin of a screen: registration marks, the repeat's corners and drop, and labels."""

import math
from itertools import product

import numpy as np

from ..base.memory import check_pixel_count
from ..base.units import UNITS_PER_INCH, Resolution
from ..image.repeat import Repeat
from ..inks.fonts import render_text, select_fonts

# All lengths are in millimeters.
MARGIN = 15.0
CLEARANCE = 3.0  # Between the repeat and any mark.
TARGET_RADIUS = 4.0
STROKE_WIDTH = 0.3
FONT_SIZE = 3.5
ROW_HEIGHT = 6.0
# Below about 100 DPI the marks grow, so that their text stays legible.
MIN_PIXELS_PER_MM = 4.0


class Margin:
    """Each screen has the same marks, and its label in a row of its own below the repeat."""

    def __init__(
        self,
        size: tuple[int, ...],
        resolution: Resolution,
        repeat: Repeat,
        labels: list[str],
        caption: str,
        min_stroke_mm: float,
    ) -> None:
        select_fonts(" ".join([*labels, caption]))
        self._x_scale, self._y_scale = (
            max(MIN_PIXELS_PER_MM, dpi / UNITS_PER_INCH["mm"]) for dpi in resolution
        )
        self._size, self._repeat = size, repeat.round_to_pixels(*size)
        self._stroke = max(STROKE_WIDTH, min_stroke_mm)
        self.top, self.left = self._convert_to_pixels(MARGIN, MARGIN)
        self._row_height, self._indent = self._convert_to_pixels(ROW_HEIGHT, ROW_HEIGHT)
        self._texts = [self._render_line(text) for text in (caption, *labels)]
        text_width = self._indent + max(text.shape[1] for text in self._texts)
        self.shape = (
            size[0] + 2 * self.top + (len(self._texts) + 1) * self._row_height,
            max(size[1], text_width) + 2 * self.left,
        )
        check_pixel_count("A screen with marks", 1, *self.shape)

    def pad_tile(self, tile: np.ndarray, value: int) -> np.ndarray:
        canvas = np.full(self.shape, value, tile.dtype)
        _paste_(canvas, tile, self.top, self.left)
        return canvas

    def frame_screen(self, mask: np.ndarray, index: int) -> np.ndarray:
        """Return the [H,W] bool `mask` of screen `index` inside its margin."""
        canvas = self.pad_tile(mask, False)
        self._draw_targets_(canvas)
        self._draw_ticks_(canvas)
        caption_top = 2 * self.top + self._size[0]
        label_top = caption_top + (index + 1) * self._row_height
        chip = np.ones(self._convert_to_pixels(FONT_SIZE, FONT_SIZE), bool)
        _paste_(canvas, self._texts[0], caption_top, self.left)
        _paste_(canvas, chip, label_top, self.left)
        _paste_(canvas, self._texts[index + 1], label_top, self.left + self._indent)
        return canvas

    def _draw_targets_(self, canvas: np.ndarray) -> None:
        """Draw a crosshair in a ring, diagonally outside each corner of the repeat."""
        y_radius, x_radius = self._convert_to_pixels(TARGET_RADIUS, TARGET_RADIUS)
        y, x = np.ogrid[-y_radius : y_radius + 1, -x_radius : x_radius + 1]
        y_mm, x_mm = y / self._y_scale, x / self._x_scale
        ring = np.abs(np.hypot(y_mm, x_mm) - 0.6 * TARGET_RADIUS)
        target = np.minimum(np.minimum(np.abs(y_mm), np.abs(x_mm)), ring) <= self._stroke / 2
        y_gap, x_gap = self._convert_to_pixels(CLEARANCE, CLEARANCE)
        for top, left in product(
            (self.top - y_gap - target.shape[0], self.top + self._size[0] + y_gap),
            (self.left - x_gap - target.shape[1], self.left + self._size[1] + x_gap),
        ):
            _paste_(canvas, target, top, left)

    def _draw_ticks_(self, canvas: np.ndarray) -> None:
        """Extend the repeat's edges, and mark the corner of the next dropped or slid tile."""
        gaps = self._convert_to_pixels(CLEARANCE, CLEARANCE)
        strokes = self._convert_to_pixels(self._stroke, self._stroke)
        starts, offsets = (self.top, self.left), (self._repeat.drop, self._repeat.slide)
        for axis, view in enumerate((canvas, canvas.T)):
            length, gap, start = self._size[axis], gaps[1 - axis], starts[1 - axis]
            stop, shift = start + self._size[1 - axis], int(offsets[axis] * length)
            for positions, columns in (
                ((0, length, -shift % length), np.s_[start - 3 * gap : start - gap]),
                ((0, length, shift), np.s_[stop + gap : stop + 3 * gap]),
            ):
                for position in positions:
                    top = starts[axis] + position - strokes[axis] // 2
                    view[top : top + strokes[axis], columns] = True

    def _render_line(self, text: str) -> np.ndarray:
        import cv2  # Slow to import, and the host loads this module at start-up.

        coverage = render_text(text, round(FONT_SIZE * self._y_scale))
        width = math.ceil(coverage.shape[1] * self._x_scale / self._y_scale)
        return cv2.resize(coverage, (width, len(coverage))) > 96

    def _convert_to_pixels(self, height: float, width: float) -> tuple[int, int]:
        return math.ceil(height * self._y_scale), math.ceil(width * self._x_scale)


def _paste_(canvas: np.ndarray, patch: np.ndarray, top: int, left: int) -> None:
    region = canvas[top : top + patch.shape[0], left : left + patch.shape[1]]
    region[:] = patch[: len(region)]
