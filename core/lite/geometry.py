"""The working sizes of a content and a style.

Patches have one size in working pixels, so `stroke_scale` alone sets the working size, and a
preview and its print get the same strokes.
"""

import math
from typing import NamedTuple

from ..image.repeat import Repeat
from ..image.windows import Size

WORKING_SIDE = 512
CELL_SIDE = 16  # The coarsest token's stride. Working sizes are multiples of it.
# A small image is upscaled to at most this area; finer strokes come from downscaling the style.
MAX_UPSCALED_PIXELS = 2 * 2048**2
# A frame with a higher aspect ratio is upscaled less, and its style is downscaled to match.
THIN_ASPECT_RATIO = 4
MAX_STYLE_PIXELS = 2 * WORKING_SIDE**2
MIN_STYLE_SIDE = 96
MAX_STYLE_SIDE = 8192  # Bounds the area of a thin style, whose short side is stretched.


class WorkingGeometry(NamedTuple):
    size: Size
    style_scale: float


def plan_geometry(
    size: Size,
    frame_size: Size,
    stroke_scale: float,
    repeat: Repeat,
    multiple: int = CELL_SIDE,
    wrapped_multiple: int = CELL_SIDE,
) -> WorkingGeometry:
    """`size` is `frame_size`, or that of a region's box; the frame sets the stroke size."""
    ideal_scale = WORKING_SIDE / (stroke_scale * (min(frame_size) / min(size))) / min(size)
    # With this exponent, a frame of twice THIN_ASPECT_RATIO has the working area of a square one.
    thin_factor = min(1, THIN_ASPECT_RATIO * min(frame_size) / max(frame_size)) ** 1.5
    max_scale = min(thin_factor * ideal_scale, math.sqrt(MAX_UPSCALED_PIXELS / math.prod(size)))
    scale = min(ideal_scale, max(1, max_scale))
    # The token grid must wrap with the tile, also across a dropped seam.
    steps = (
        wrapped_multiple * repeat.drop.denominator if repeat.wraps_y else multiple,
        wrapped_multiple * repeat.slide.denominator if repeat.wraps_x else multiple,
    )
    # Fit the scale to the coarser step, so that rounding does not stretch the strokes.
    step, side = max(zip(steps, size, strict=True))
    if step > wrapped_multiple:
        scale = min(2 * scale, max(1, round(side * scale / step)) * step / side)
    height, width = (max(1, round(x * scale / n)) * n for x, n in zip(size, steps, strict=True))
    return WorkingGeometry((height, width), scale / ideal_scale)


def compute_style_scale(size: Size) -> float:
    """Return the scale of a style at `style_scale` 1. Above 2, its strokes would be blurred."""
    return min(2, WORKING_SIDE / min(size), math.sqrt(MAX_STYLE_PIXELS / math.prod(size)))


def compute_style_size(size: Size, scale: float) -> Size:
    """Return `size` times `scale`, stretched if a side would be too short to hold patches."""
    height, width = (
        min(max(MIN_STYLE_SIDE, round(side * scale / 8) * 8), MAX_STYLE_SIDE) for side in size
    )
    return height, width
