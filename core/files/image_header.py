"""Metadata that libvips ignores or misreads.

Header parsers and decoders raise ValueError, with the cause and the remedy, for an unusable file.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from PIL.ExifTags import Base as Tag

from ..base.units import UNITS_PER_INCH, Resolution

RAW_MESSAGE = "it is a camera raw file. Develop it, and export a TIFF or JPEG"
MAX_FILE_DPI = 65535  # JPEG's limit.
PNG_DPI_STEP = 0.0254  # One pixel per meter.
INCH, CENTIMETER = 2, 3  # Values of ResolutionUnit.


@dataclass
class Header:
    format: str  # Pillow's name.
    size: tuple[int, int]  # Width and height as stored, before `orientation` is applied.
    resolution: Resolution | None
    orientation: int
    icc_profile: bytes | None
    frame_count: int
    png_chunks: dict[bytes, bytes] = field(default_factory=dict)
    # The remaining fields describe TIFF files.
    page_index: int = 0
    alpha_index: int | None = 0  # Among the channels that follow the color channels.
    is_white_zero: bool = False
    requires_pillow: bool = False


def get_tag_resolution(tags: Mapping[int, Any]) -> Resolution | None:
    scale = {INCH: 1.0, CENTIMETER: UNITS_PER_INCH["cm"]}.get(tags.get(Tag.ResolutionUnit, INCH), 0)
    horizontal = tags.get(Tag.XResolution, 0)
    try:
        vertical = tags.get(Tag.YResolution, horizontal)
        return validate_resolution(float(horizontal) * scale, float(vertical) * scale)
    except (TypeError, ValueError):
        return None


def validate_resolution(horizontal: float, vertical: float) -> Resolution | None:
    """Return None for a placeholder such as 0 or 1, and undo the rounding of metric units."""
    if not (1 < horizontal <= MAX_FILE_DPI and 1 < vertical <= MAX_FILE_DPI):
        return None
    horizontal, vertical = (
        float(round(dpi)) if abs(dpi - round(dpi)) < PNG_DPI_STEP else dpi
        for dpi in (horizontal, vertical)
    )
    return horizontal, vertical
