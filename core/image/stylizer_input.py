"""The input of a stylizer: frames, or a box of one, for one style."""

from dataclasses import dataclass

from .lazy_image import LazyImage
from .windows import Size


@dataclass(frozen=True, kw_only=True)
class StylizerInput:
    color: LazyImage  # Transparent pixels are filled with nearby colors.
    weight: LazyImage | None  # Each pixel's weight in the statistics. None is uniform.
    is_masked: bool  # Whether a mask or region, and not alpha alone, sets `weight`.
    pattern_mask: LazyImage | None
    frame_size: Size  # Sets the scale, so that a region's box matches the whole frame.
