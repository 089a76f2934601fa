"""Tile Pattern: render a tile's pattern and its straight-repeat unit, and measure its seams."""

from typing import NamedTuple

import torch.nn.functional as F
from torch import Tensor

from ..base.errors import InputError
from ..base.memory import check_pixel_count
from ..base.settings import Setting, check_settings
from ..base.units import FRACTIONAL_DPI, MAX_LENGTH, UNITS, convert_to_pixels, round_pixel_count
from ..image.arrays import allocate_image
from ..image.inputs import check_images, convert_to_channels_last
from ..image.repeat import LAYOUTS, Repeat, get_repeat, read_pattern_window
from .lighting import measure_tile_banding
from .seam_metric import MAX_INVISIBLE_METRIC, measure_seam
from .value_range import restore_clamped_

TILE_SETTINGS = {
    "columns": Setting(3, 1, 64, "The number of tile columns. A vertical border has one."),
    "rows": Setting(3, 1, 64, "The number of tile rows. A horizontal border has one."),
    "width": Setting(0.0, 0.0, MAX_LENGTH, "A width to fill, instead of columns. 0 uses columns."),
    "height": Setting(0.0, 0.0, MAX_LENGTH, "A height to fill, instead of rows. 0 uses rows."),
    "dpi": FRACTIONAL_DPI,
}
NORMAL_MAP_HELP = "The image is a normal map, whose vectors are reflected in mirrored tiles."
FLAT_ART_SAMPLE_COUNT = 4096
MAX_FLAT_COLORS = 32  # As many as Reduce Colors gives.


class Tiling(NamedTuple):
    pattern: Tensor
    unit: Tensor  # The smallest rectangle that gives the pattern when repeated straight.
    seam: float  # The seam metric, maximized over the batch. Up to about 1 is invisible.


def tile_pattern(
    image: Tensor,
    *,
    repeat: str = "straight",
    columns: int = int(TILE_SETTINGS["columns"].default),
    rows: int = int(TILE_SETTINGS["rows"].default),
    width: float = TILE_SETTINGS["width"].default,
    height: float = TILE_SETTINGS["height"].default,
    units: str = UNITS[0],
    dpi: float = FRACTIONAL_DPI.default,
    normal_map: bool = False,
) -> Tiling:
    """Lay out [B,H,W,C] tiles in the `repeat` layout."""
    check_images("image", image)
    check_settings(TILE_SETTINGS, columns=columns, rows=rows, width=width, height=height, dpi=dpi)
    layout = get_repeat(repeat, LAYOUTS)
    if normal_map:
        check_normal_map("image", image)

    def compute_extent(side: int, tile_count: int, length: float, wraps: bool) -> int:
        pixel_count = round_pixel_count(convert_to_pixels(length, units, dpi) or side * tile_count)
        return pixel_count if wraps or layout.mirrored else min(pixel_count, side)

    batch_size, tile_height, tile_width, _ = image.shape
    pattern_height = compute_extent(tile_height, rows, height, layout.wraps_y)
    pattern_width = compute_extent(tile_width, columns, width, layout.wraps_x)
    unit_size = layout.unit_tile_counts[0] * tile_height, layout.unit_tile_counts[1] * tile_width
    check_pixel_count(
        "width and height" if width or height else "columns and rows",
        batch_size,
        pattern_height,
        pattern_width,
    )
    check_pixel_count(f"The unit of repeat {repeat}", batch_size, *unit_size)

    tile = convert_to_channels_last("image", image)
    seam = measure_seam(tile, layout)
    if (layout.drop * tile_height + layout.slide * tile_width) % 1 and _is_flat_art(tile):
        layout = layout.round_to_pixels(tile_height, tile_width)  # Interpolation would mix inks.
    unit = render_unit(restore_clamped_(tile, image), layout, normal_map)
    pattern = render_pattern(
        unit.permute(0, 3, 1, 2), Repeat(), range(pattern_height), range(pattern_width)
    )
    return Tiling(pattern.to(image.device), unit.to(image.device), seam)


def measure_banding(image: Tensor, *, repeat: str = "straight") -> float:
    """Return how visibly the uneven brightness of [B,H,W,C] tiles repeats, for the worst tile.

    Up to about 1 is invisible. Shapes with sharp edges count as design, and are ignored.
    """
    check_images("image", image)
    layout = get_repeat(repeat, LAYOUTS)
    return max(
        measure_tile_banding(convert_to_channels_last("image", tile), layout)
        for tile in image.split(1)
    )


def check_normal_map(name: str, image: Tensor) -> None:
    if image.shape[3] == 1:
        raise InputError(f"{name} has 1 channel, and a normal map has 3. Pass an RGB image.")


def describe_tiling(seam: float, banding: float) -> str:
    lines = [f"seam {seam:.2f} (up to about 1 is invisible)", f"banding {banding:.2f}"]
    if banding > MAX_INVISIBLE_METRIC:
        lines[1] += ": uneven brightness repeats visibly. If it is lighting, equalize it first."
    return "\n".join(lines)


def render_unit(tile: Tensor, repeat: Repeat, is_normal_map: bool = False) -> Tensor:
    """Render the straight-repeat unit of [B,C,H,W] tiles into a new [B,H,W,C] tensor."""
    height, width = tile.shape[2:]
    row_count, column_count = repeat.unit_tile_counts
    unit = render_pattern(tile, repeat, range(row_count * height), range(column_count * width))
    if is_normal_map and repeat.mirrored:
        unit[:, :, width:, 0].neg_().add_(1)
        unit[:, height:, :, 1].neg_().add_(1)
    elif is_normal_map and repeat != repeat.round_to_pixels(height, width):
        # A subpixel offset interpolates the vectors, which shortens them.
        unit[..., :3] = F.normalize(2 * unit[..., :3] - 1, dim=3).add_(1).div_(2)
    return unit


def _is_flat_art(tiles: Tensor) -> bool:
    """Return whether a sample of the first [C,H,W] tile has a few colors, each used many times."""
    pixels = tiles[0, :3].flatten(1)
    sample = pixels[:, :: pixels.shape[1] // FLAT_ART_SAMPLE_COUNT | 1]
    return sample.unique(dim=1).shape[1] <= min(MAX_FLAT_COLORS, sample.shape[1] // MAX_FLAT_COLORS)


def render_pattern(tile: Tensor, repeat: Repeat, rows: range, columns: range) -> Tensor:
    """Render a window of the pattern of [B,C,H,W] tiles into a new [B,H,W,C] tensor."""
    batch_size, channel_count = tile.shape[:2]
    result = allocate_image(batch_size, len(rows), len(columns), channel_count)
    read_pattern_window(tile, repeat, rows, columns, is_color=True, out=result.permute(0, 3, 1, 2))
    return result
