"""Reduce Colors: quantize an image to a few inks, with separations and a swatch card."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
from torch import Tensor

from ..base.memory import check_pixel_count
from ..base.progress import Progress, ignore_progress, scale_progress
from ..base.settings import Setting, check_settings
from ..base.units import FRACTIONAL_DPI, convert_to_pixels
from ..image.arrays import allocate_image, gather_rows, run_in_bands
from ..image.inputs import check_images, convert_to_channels_last
from ..image.repeat import LAYOUTS, Repeat, get_repeat
from .codes import MAX_INKS, NO_INK, unpack_rgb
from .defringe import remove_fringes
from .despeckle import remove_specks
from .dither import dither_image
from .palette import parse_palette
from .selection import find_nearest_inks, select_inks
from .swatches import draw_swatch_card
from .unique_colors import UniqueColors

REDUCE_SETTINGS = {
    "colors": Setting(8, 2, MAX_INKS, "The maximum number of inks. Ignored if inks is set."),
    "speck_mm": Setting(
        0.25, 0.0, 20.0, "Areas smaller than a square of this side merge into their neighbors."
    ),
    "dpi": FRACTIONAL_DPI,
}
REDUCE_HELP = {
    "inks": "Hex codes to use, with or without names: Indigo #1d3557, #e63946. If empty, inks are "
    "chosen automatically.",
    "dither": "Approximate intermediate colors with dots of the speck size.",
}
# A separation has one channel, where an image has three.
SEPARATIONS_PER_IMAGE = 3


class Reduction(NamedTuple):
    image: Tensor
    swatches: Tensor
    separations: Tensor  # [B * inks,H,W], ordered by image and then by ink; 1 where printed.
    inks: list[str]  # Each code, after its name if it has one.
    coverage: list[float]  # Each ink's fraction of the total area.


def reduce_colors(
    image: Tensor,
    *,
    colors: int = int(REDUCE_SETTINGS["colors"].default),
    inks: str = "",
    speck_mm: float = REDUCE_SETTINGS["speck_mm"].default,
    dpi: float = FRACTIONAL_DPI.default,
    dither: bool = False,
    repeat: str = "straight",
    progress: Progress = ignore_progress,
) -> Reduction:
    """Quantize [B,H,W,C] images to one set of inks for the whole batch."""
    check_images("image", image)
    check_settings(REDUCE_SETTINGS, colors=colors, speck_mm=speck_mm, dpi=dpi)
    layout, speck_size = get_repeat(repeat, LAYOUTS), convert_to_pixels(speck_mm, "mm", dpi)
    named_inks = parse_palette("inks", inks)
    specified_inks = named_inks.unique_inks
    batch_size, height, width, _ = image.shape
    image_equivalents = batch_size * (len(specified_inks) or colors) // SEPARATIONS_PER_IMAGE
    check_pixel_count("The separations for these colors", image_equivalents, height, width)

    unique_colors = UniqueColors.from_image("image", image, scale_progress(progress, 0, 0.15))
    unique_colors.check_visible("image")
    palette = (
        specified_inks
        if len(specified_inks)
        else select_inks(unique_colors, colors, scale_progress(progress, 0.15, 0.25))
    )
    labels = unique_colors.map_pixels(
        partial(find_nearest_inks, inks=palette), np.uint8, scale_progress(progress, 0.25, 0.35)
    )
    printed_mask, cleanup_progress = unique_colors.printed_mask, scale_progress(progress, 0.35, 0.8)
    for index, image_labels in enumerate(labels):
        image_progress = scale_progress(
            cleanup_progress, index / batch_size, (index + 1) / batch_size
        )
        if dither:
            source = convert_to_channels_last("image", image[index : index + 1])
            image_labels[:] = dither_image(source, palette, speck_size, layout, image_progress)
        elif speck_size > 1:
            cleaned = image_labels
            if printed_mask is not None:
                cleaned = np.where(printed_mask[index], image_labels, NO_INK)
            pixels = unique_colors.colors[index]
            cleaned = _clean_labels(cleaned, pixels, palette, speck_size, layout, image_progress)
            np.copyto(image_labels, cleaned, where=cleaned != NO_INK)
    if unique_colors.transparent_mask is not None:
        labels[unique_colors.transparent_mask] = 0

    printed_labels = labels if printed_mask is None else np.where(printed_mask, labels, NO_INK)
    areas = np.array([np.count_nonzero(printed_labels == index) for index in range(len(palette))])
    # Cleanup can eliminate an ink. A specified ink is kept anyway, so that indices match `inks`.
    keeps_all = len(specified_inks) or not areas.any()
    kept_indices = np.arange(len(palette)) if keeps_all else np.flatnonzero(areas)
    kept_inks = palette[kept_indices]
    ink_rgb = unpack_rgb(kept_inks[find_nearest_inks(palette, kept_inks)])
    separations = allocate_image(batch_size, len(kept_indices), height, width)
    separation_progress = scale_progress(progress, 0.8, 0.9)
    for index, masks in enumerate(separations.numpy()):
        image_progress = scale_progress(
            separation_progress, index / batch_size, (index + 1) / batch_size
        )
        write_band = partial(
            _write_separations, masks, printed_labels[index], kept_indices.astype(np.uint8)
        )
        run_in_bands(write_band, height, width, progress=image_progress)
    coverage = (areas[kept_indices] / labels.size).tolist()
    reduced = unique_colors.attach_alpha(
        gather_rows(ink_rgb, labels, scale_progress(progress, 0.9, 1))
    )
    return Reduction(
        reduced.to(image.device),
        draw_swatch_card(kept_inks, coverage, named_inks.names).to(image.device),
        separations.flatten(0, 1).to(image.device),
        named_inks.format_inks(kept_inks),
        coverage,
    )


def _clean_labels(
    labels: np.ndarray,
    colors: np.ndarray,
    inks: np.ndarray,
    speck_size: float,
    repeat: Repeat,
    progress: Progress,
) -> np.ndarray:
    """Remove the fringes and then the specks below `speck_size` pixels from [H,W] ink indices."""
    labels = remove_fringes(
        labels, colors, inks, math.ceil(speck_size), repeat, scale_progress(progress, 0, 0.5)
    )
    return remove_specks(labels, inks, speck_size**2, repeat, scale_progress(progress, 0.5, 1))


def _write_separations(
    masks: np.ndarray, labels: np.ndarray, ink_indices: np.ndarray, band: slice
) -> None:
    masks[:, band] = labels[band] == ink_indices[:, None, None]
