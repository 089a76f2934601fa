"""Repeat layouts, and windows of the infinite pattern that a tile generates in each."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial

import torch
from torch import Tensor

from ..base.errors import check_choice
from .alpha import premultiply_alpha, unpremultiply_alpha_
from .windows import Size, crop_window, expand_range

LANCZOS_RADIUS = 3
MAX_DIRECT_UNIT_COPIES = 256

WindowReader = Callable[[range, range], Tensor]


@dataclass(frozen=True)
class Repeat:
    """The boundary conditions of a tile. An axis that does not wrap is reflected."""

    wraps_y: bool = True
    wraps_x: bool = True
    drop: Fraction = Fraction(0)  # Vertical offset per column of tiles, in tile heights.
    slide: Fraction = Fraction(0)  # Horizontal offset per row of tiles, in tile widths.
    mirrored: bool = False

    @property
    def wraps(self) -> bool:
        return self.wraps_y or self.wraps_x

    @property
    def transposed(self) -> "Repeat":
        return Repeat(self.wraps_x, self.wraps_y, self.slide, self.drop, self.mirrored)

    def get_seam_views(self, tile: Tensor) -> list[tuple[Tensor, "Repeat"]]:
        """Return, for each wrapping seam, a view of `tile` with it on the x axis, and its layout.

        Blending the second seam must preserve the first, so only the second view wraps along y.
        """
        if self.slide:
            return self.transposed.get_seam_views(tile.mT)
        views = [(tile.mT, Repeat(wraps_y=False))] if self.wraps_y else []
        return views + ([(tile, self)] if self.wraps_x else [])

    def round_to_pixels(self, height: int, width: int) -> "Repeat":
        """Round the offsets to integer pixels, for label maps, which cannot be interpolated."""
        drop, slide = round(self.drop * height), round(self.slide * width)
        return replace(self, drop=Fraction(drop, height), slide=Fraction(slide, width))

    @property
    def unit_tile_counts(self) -> tuple[int, int]:
        """Rows and columns of tiles in the smallest rectangle that repeats straight."""
        return (2, 2) if self.mirrored else (self.slide.denominator, self.drop.denominator)


NO_REPEAT = Repeat(wraps_y=False, wraps_x=False)
LAYOUTS = {
    "straight": Repeat(),
    "half-drop": Repeat(drop=Fraction(1, 2)),
    "half-brick": Repeat(slide=Fraction(1, 2)),
    "third-drop": Repeat(drop=Fraction(1, 3)),
    "quarter-drop": Repeat(drop=Fraction(1, 4)),
    "mirror": Repeat(wraps_y=False, wraps_x=False, mirrored=True),
    "horizontal": Repeat(wraps_y=False),
    "vertical": Repeat(wraps_x=False),
}
REPEATS = {"none": NO_REPEAT} | LAYOUTS
LAYOUT_HELP = (
    "Tile layout. Drops offset columns, brick offsets rows; horizontal and vertical are borders."
)
REPEAT_HELP = "Treat the image as a tile in this layout, so that it stays seamless."


def get_repeat(name: str, choices: dict[str, Repeat] = REPEATS) -> Repeat:
    check_choice("repeat", name, choices)
    return choices[name]


def read_pattern_window(
    tile: Tensor,
    repeat: Repeat,
    rows: range,
    columns: range,
    *,
    is_color: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """Return any window of the infinite pattern that has the [B,C,H,W] `tile` at the origin.

    For a color image, unlike other maps, subpixel shifts premultiply alpha and clamp to 0..1.
    """
    size = tile.shape[2], tile.shape[3]
    return assemble_window(partial(crop_window, tile), size, repeat, rows, columns, is_color, out)


def assemble_window(
    read: WindowReader,
    size: Size,
    repeat: Repeat,
    rows: range,
    columns: range,
    is_color: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """Implement `read_pattern_window` on a reader. The result may be a view of the tile."""
    height, width = size
    is_inside = min(rows.start, columns.start, height - rows.stop, width - columns.stop) >= 0
    if is_inside:
        return read(rows, columns) if out is None else out.copy_(read(rows, columns))
    if repeat.slide:
        transposed_out = None if out is None else out.mT
        return assemble_window(
            lambda y_range, x_range: read(x_range, y_range).mT,
            (width, height),
            repeat.transposed,
            columns,
            rows,
            is_color,
            transposed_out,
        ).mT
    period = (
        height * (2 - repeat.wraps_y),
        width * repeat.drop.denominator * (2 - repeat.wraps_x),
    )
    if len(rows) * len(columns) > MAX_DIRECT_UNIT_COPIES * period[0] * period[1]:
        # Repeating a block of many units takes far fewer copies than repeating the tile.
        unit = assemble_window(read, size, repeat, range(period[0]), range(period[1]), is_color)
        unit_counts = (
            -(-len(indices) // (4 * length))
            for indices, length in zip((rows, columns), period, strict=True)
        )
        return read_pattern_window(
            unit.repeat(1, 1, *unit_counts), Repeat(), rows, columns, out=out
        )

    for tile_column, source_columns, target_columns in _split_at_tile_edges(
        columns, width, repeat.wraps_x
    ):
        # Fraction arithmetic is slow, and most layouts have no drop.
        shift = tile_column * repeat.drop % 1 * height if repeat.drop else 0
        shifted_rows = range(rows.start - round(shift), rows.stop - round(shift))
        if shift == round(shift):
            parts = [
                (
                    read(source_rows, source_columns),
                    target_rows,
                    tile_row % 2 and not repeat.wraps_y,
                )
                for tile_row, source_rows, target_rows in _split_at_tile_edges(
                    shifted_rows, height, repeat.wraps_y
                )
            ]
        else:
            padded_rows = expand_range(shifted_rows, LANCZOS_RADIUS)
            padded = assemble_window(read, size, Repeat(), padded_rows, source_columns)
            parts = [
                (_shift_subpixel(padded, float(shift - round(shift)), is_color), slice(None), False)
            ]
        is_column_reflected = tile_column % 2 and not repeat.wraps_x
        for pixels, target_rows, is_row_reflected in parts:
            flipped_axes = [2] * bool(is_row_reflected) + [3] * bool(is_column_reflected)
            if out is None:
                out = pixels.new_empty(*pixels.shape[:2], len(rows), len(columns))
            out[..., target_rows, target_columns] = (
                pixels.flip(flipped_axes) if flipped_axes else pixels
            )
    assert out is not None
    return out


def shift_down(strip: Tensor, distance: Fraction, *, is_color: bool = False) -> Tensor:
    """Return a copy of `strip`, rolled along y by `distance` pixels, which may be fractional."""
    height, width = strip.shape[2:]
    next_column = range(height), range(width, 2 * width)
    return read_pattern_window(
        strip, Repeat(drop=distance / height), *next_column, is_color=is_color
    )


def pad_tile(tile: Tensor, repeat: Repeat, margin: int) -> Tensor:
    rows, columns = (range(-margin, length + margin) for length in tile.shape[2:])
    return read_pattern_window(tile, repeat, rows, columns)


def compute_source_indices(indices: range, length: int, wraps: bool) -> Tensor:
    """Return the line of a tile of `length` that each of the pattern's `indices` copies."""
    lines = torch.arange(length).view(1, 1, length, 1)
    return read_pattern_window(lines, Repeat(wraps_y=wraps), indices, range(1)).flatten()


def _split_at_tile_edges(
    indices: range, length: int, wraps: bool
) -> list[tuple[int, range, slice]]:
    """Return the tile index, source range and target slice of each tile that `indices` crosses."""
    segments = []
    for tile_index in range(indices.start // length, (indices.stop - 1) // length + 1):
        start, stop = (
            max(indices.start, tile_index * length),
            min(indices.stop, (tile_index + 1) * length),
        )
        first, last = start - tile_index * length, stop - tile_index * length
        source = (
            range(length - last, length - first)
            if tile_index % 2 and not wraps
            else range(first, last)
        )
        segments.append((tile_index, source, slice(start - indices.start, stop - indices.start)))
    return segments


def _shift_subpixel(padded: Tensor, distance: float, is_color: bool) -> Tensor:
    """Shift along y by `distance`, at most 0.5 pixels, and crop LANCZOS_RADIUS rows at each end."""
    if is_color:
        return unpremultiply_alpha_(_shift_subpixel(premultiply_alpha(padded), distance, False))
    height = padded.shape[2] - 2 * LANCZOS_RADIUS
    offsets = torch.arange(-LANCZOS_RADIUS, LANCZOS_RADIUS + 1) + distance
    weights = offsets.sinc() * (offsets / LANCZOS_RADIUS).sinc() * (offsets.abs() < LANCZOS_RADIUS)
    shifted = torch.zeros_like(padded[:, :, :height])
    for top, weight in enumerate((weights / weights.sum()).tolist()):
        shifted.add_(padded[:, :, top : top + height], alpha=weight)
    return shifted
