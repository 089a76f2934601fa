"""Colorway: recolor a design by replacing its inks, and keep the tones between them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from torch import Tensor

from ..base.errors import InputError, check_choice
from ..base.progress import Progress, ignore_progress, scale_progress
from ..base.settings import Setting, check_settings
from .codes import MAX_INKS, sort_light_to_dark, unpack_rgb
from .edge_blends import recolor_edges_
from .ink_sets import ImageInks, find_design_inks
from .palette import Palette, parse_palette
from .selection import find_nearest_inks, select_inks
from .swatches import draw_swatch_card
from .tonal_map import create_color_map, select_anchors
from .unique_colors import UniqueColors

DEFAULT_PALETTE = "#F4EDDD, #E3CDA4, #A9BCC4, #CE8A62, #5F87A3, #A4463A, #2B4A6F, #15233B"
MATCH_MODES = ("lightness", "in-order", "nearest")
COLORWAY_SETTINGS = {
    "rotate": Setting(0, 0, MAX_INKS - 1, "Rotates the new inks by this many positions."),
}
COLORWAY_HELP = {
    "palette": "The new inks, as hex codes, with or without names: Indigo #1d3557, #e63946. "
    "Ignored if the picture input is set.",
    "match": "lightness pairs light with light; in-order gives the first ink the first code; "
    "nearest gives each ink the most similar code.",
    "picture": "An image to extract the new inks from.",
    "inks": "The design's inks, from Reduce Colors. If empty, they are detected, light to dark.",
}


class Colorway(NamedTuple):
    image: Tensor
    swatches: Tensor
    inks: list[str]  # The replacement for each of the design's inks, after its name if any.


def colorway(
    image: Tensor,
    *,
    palette: str = DEFAULT_PALETTE,
    match: str = MATCH_MODES[0],
    rotate: int = 0,
    picture: Tensor | None = None,
    inks: str = "",
    progress: Progress = ignore_progress,
    notify: Callable[[str], None] | None = None,
) -> Colorway:
    """Replace each ink of [B,H,W,C] designs. Blends, shading and texture are kept.

    `notify` receives a message that lists the codes of `palette` that the result does not use.
    """
    check_settings(COLORWAY_SETTINGS, rotate=rotate)
    check_choice("match", match, MATCH_MODES)
    source_inks = parse_palette("inks", inks).unique_inks
    new_palette = parse_new_palette(palette, picture)
    unique_colors = UniqueColors.from_image("image", image, scale_progress(progress, 0, 0.2))
    unique_colors.check_visible("image")
    design = ImageInks.from_unique_colors(unique_colors)
    if not len(source_inks):
        source_inks = find_design_inks(
            [design], new_palette.unique_inks, scale_progress(progress, 0.2, 0.3)
        )
    palette_inks = new_palette.inks if picture is None else _extract_inks(picture, len(source_inks))
    target_inks = _match_inks(source_inks, palette_inks, match, rotate)

    anchors = select_anchors(source_inks, target_inks) if design.flat_inks is None else np.s_[:]
    colors = unique_colors.map_pixels(
        create_color_map(
            source_inks[anchors], target_inks[anchors], len(unique_colors.visible_colors)
        ),
        np.int32,
        scale_progress(progress, 0.3, 0.6),
    )
    labels = unique_colors.map_pixels(
        lambda color_chunk: find_nearest_inks(color_chunk, source_inks),
        np.uint8,
        scale_progress(progress, 0.6, 0.7),
    )
    if design.flat_inks is not None and len(unique_colors.printed_colors) > MAX_INKS:
        for index, maps in enumerate(zip(colors, unique_colors.colors, labels, strict=True)):
            start, stop = (0.7 + 0.2 * end / len(labels) for end in (index, index + 1))
            recolor_edges_(*maps, source_inks, target_inks, scale_progress(progress, start, stop))
    transparent_mask = unique_colors.transparent_mask
    if transparent_mask is not None:
        colors[transparent_mask] = target_inks[0]
    visible_labels = labels if transparent_mask is None else labels[~transparent_mask]
    areas = [np.count_nonzero(visible_labels == index) for index in range(len(source_inks))]
    coverage = np.array(areas) / labels.size
    used_inks = np.array(list(dict.fromkeys(target_inks)))
    card = draw_swatch_card(
        used_inks,
        [float(coverage[target_inks == ink].sum()) for ink in used_inks],
        new_palette.names,
    )
    recolored = unique_colors.attach_alpha(unpack_rgb(colors))
    # The default palette is a ramp to select from, so its unused codes are expected.
    if notify and picture is None and palette != DEFAULT_PALETTE:
        unused_inks = palette_inks[~np.isin(palette_inks, target_inks[coverage > 0])]
        if len(unused_inks):
            notify(
                f"Unused palette codes: {', '.join(new_palette.format_inks(unused_inks))}. "
                f"palette has {len(palette_inks)} codes, image has {np.count_nonzero(coverage)} "
                f"inks, and match is {match}."
            )
    progress(1)
    return Colorway(
        recolored.to(image.device), card.to(image.device), new_palette.format_inks(target_inks)
    )


def parse_new_palette(palette: str, picture: Tensor | None) -> Palette:
    """Return the inks of `palette`, or no inks if `picture` overrides it."""
    parsed = parse_palette("palette", palette if picture is None else "")
    if picture is None and not len(parsed.inks):
        raise InputError("palette is empty. Enter hex codes, such as #1d3557, or set picture.")
    return parsed


def _extract_inks(picture: Tensor, ink_count: int) -> np.ndarray:
    unique_colors = UniqueColors.from_image("picture", picture)
    unique_colors.check_visible("picture")
    return select_inks(unique_colors, ink_count)


def _match_inks(
    source_inks: np.ndarray, palette_inks: np.ndarray, match: str, rotate: int
) -> np.ndarray:
    """Return the ink of `palette_inks` that replaces each of `source_inks`."""
    # A design whose inks are all in the palette already matches it, whatever else it holds.
    is_matched = match == "lightness" and not rotate and np.isin(source_inks, palette_inks).all()
    if match == "nearest" or is_matched:
        indices = find_nearest_inks(source_inks, palette_inks)
    elif match == "in-order":
        indices = np.arange(len(source_inks))
    else:
        palette_inks = sort_light_to_dark(palette_inks)
        ranks = (sort_light_to_dark(source_inks) == source_inks[:, None]).argmax(1)
        indices = np.linspace(0, len(palette_inks) - 1, len(source_inks)).round().astype(int)[ranks]
    return palette_inks[(indices + rotate) % len(palette_inks)]
