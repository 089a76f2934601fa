"""Spec Sheet: one PDF page that describes a repeat to a printer or a client."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image
from torch import Tensor

from ..base.errors import InputError, check_choice
from ..base.progress import Progress, ignore_progress, scale_progress
from ..base.units import DPI, UNITS_PER_INCH, Resolution, convert_to_resolution, describe_size
from ..files.image_writer import quantize_image
from ..files.numbered_files import DEFAULT_PREFIX, PREFIX_HELP, split_prefix, write_numbered_files
from ..image.inputs import check_images
from ..image.repeat import LAYOUTS, Repeat, get_repeat
from ..inks.codes import MAX_INKS, format_hex_codes, sort_light_to_dark, unpack_bytes
from ..inks.colorway import colorway
from ..inks.ink_sets import DEFAULT_INK_COUNT
from ..inks.palette import Palette, parse_palette
from ..inks.selection import select_inks
from ..inks.swatches import format_coverage
from ..inks.unique_colors import UniqueColors
from .mockups import Pattern
from .save import Saved
from .separation import SEPARATION_HELP, Separation, separate_inks
from .sheet_layout import FIT_PAPER, PAPER_SIZES, Chip, ColorwayView, Sheet, draw_sheet

PAPERS = (FIT_PAPER, *PAPER_SIZES)
SHEET_HELP = SEPARATION_HELP | {
    "filename_prefix": PREFIX_HELP,
    "title": "The design's name. If empty, it is taken from filename_prefix.",
    "paper": "fit enlarges A4 until it holds the whole repeat. The others may show only a part.",
    "palette": "The inks of another colorway, from Colorway. The sheet recolors the design.",
    "colorways": "Images of the design in other colorways.",
}
MAX_COLORWAYS = 10
THUMBNAIL_PIXELS = 2**20
CROPPED_NOTICE = "The page shows only part of the repeat at true scale"


def spec_sheet(
    image: Tensor,
    output_directory: str | Path,
    *,
    filename_prefix: str = DEFAULT_PREFIX,
    dpi: float | Resolution = DPI.default,
    repeat: str = "straight",
    title: str = "",
    inks: str = "",
    ground: str = "",
    print_order: str = "",
    paper: str = FIT_PAPER,
    palettes: Sequence[str] = (),
    colorways: Sequence[Tensor] = (),
    progress: Progress = ignore_progress,
) -> Saved:
    """Write a PDF for each tile of the [B,H,W,C] `image`.

    Each of `palettes`, and each image in the [B,H,W,C] `colorways`, adds a colorway.
    """
    check_images("image", image)
    check_choice("paper", paper, PAPERS)
    layout, named_inks = get_repeat(repeat, LAYOUTS), parse_palette("inks", inks)
    if not isinstance(title, str):
        raise InputError(f"title is {title!r}; pass text.")
    title = " ".join(title.split()) or split_prefix(Path(output_directory), filename_prefix)[1]
    palettes, colorway_images = _list_colorways(palettes, colorways)
    _, height, width, _ = image.shape
    x_dpi, y_dpi = convert_to_resolution(dpi)
    size_mm = width / x_dpi * UNITS_PER_INCH["mm"], height / y_dpi * UNITS_PER_INCH["mm"]
    report = [describe_size(height, width, dpi)]
    facts = f"{report[0]}. Layout: {repeat}{_describe_offset(layout, size_mm)}."

    def compose_sheet(tile: Tensor, step: Progress) -> Sheet:
        unique_colors = UniqueColors.from_image("image", tile, scale_progress(step, 0, 0.3))
        design_inks = named_inks if len(named_inks.inks) else _detect_inks("image", unique_colors)
        separation = separate_inks(unique_colors, design_inks, ground, print_order)
        pixels = _flatten_image("image", tile, separation.ground, scale_progress(step, 0.4, 0.6))
        pattern = Pattern(pixels, size_mm, layout)
        chips, chip_inks = _list_chips(separation)
        views = [ColorwayView(pattern, chips)]
        for palette in palettes:
            views.append(_recolor_pattern(pattern, tile, design_inks, chip_inks, palette))
            step(0.6 + 0.3 * len(views) / (len(palettes) + 1))
        for other in colorway_images:
            other_inks = _detect_inks("colorways", UniqueColors.from_image("colorways", other))
            pixels = _flatten_image("colorways", _shrink_image(other), None)
            other_chips = _create_chips(other_inks.inks, named_inks)
            views.append(ColorwayView(replace(pattern, tile=pixels), other_chips))
            step(1)
        heading = "Inks in print order, with coverage" + (
            "" if separation.is_exact else ". Each tone counts toward its nearest ink."
        )
        return Sheet(title, facts, pattern, heading, chips, views)

    def encode_files() -> Iterator[tuple[int, str, bytes]]:
        for index, tile in enumerate(image.split(1)):
            step = scale_progress(progress, index / len(image), (index + 1) / len(image))
            sheet = compose_sheet(tile, scale_progress(step, 0, 0.5))
            data, is_whole = draw_sheet(sheet, paper, scale_progress(step, 0.5, 1))
            if not is_whole and CROPPED_NOTICE not in report:
                report.append(CROPPED_NOTICE)
            yield index, ".pdf", data
        progress(1)

    files = write_numbered_files(Path(output_directory), filename_prefix, encode_files())
    return Saved(files, ". ".join(report))


def _list_colorways(
    palettes: Sequence[str], colorways: Sequence[Tensor]
) -> tuple[list[str], list[Tensor]]:
    """Return the palettes that are not empty, and each image as [1,H,W,C]."""
    texts = [palettes] if isinstance(palettes, str) else palettes
    texts = [text for text in texts if len(parse_palette("palette", text).inks)]
    images: list[Tensor] = []
    for batch in [colorways] if isinstance(colorways, Tensor) else colorways:
        check_images("colorways", batch)
        images += batch.split(1)
    if (count := 1 + len(texts) + len(images)) > MAX_COLORWAYS:
        raise InputError(f"The sheet would have {count} colorways; use at most {MAX_COLORWAYS}.")
    return texts, images


def _describe_offset(repeat: Repeat, size_mm: tuple[float, float]) -> str:
    offset_mm = repeat.slide * size_mm[0] + repeat.drop * size_mm[1]
    return f", offset {offset_mm / 10:.2f} cm" if offset_mm else ""


def _detect_inks(name: str, unique_colors: UniqueColors) -> Palette:
    unique_colors.check_visible(name)
    if len(unique_colors.printed_colors) <= MAX_INKS:
        return Palette(sort_light_to_dark(unique_colors.printed_colors))
    return Palette(select_inks(unique_colors, DEFAULT_INK_COUNT))


def _list_chips(separation: Separation) -> tuple[list[Chip], np.ndarray]:
    """Return the chips of the ground and the screens, and their inks."""
    inks, coverage = separation.palette.inks, separation.measure_coverage()
    details = [f"Screen {index + 1}, {format_coverage(x)}" for index, x in enumerate(coverage)]
    if separation.ground is not None:
        inks = np.insert(inks, 0, separation.ground)
        details.insert(0, f"Cloth, {format_coverage(max(0, 1 - sum(coverage)))}")
    chips = _create_chips(inks, separation.palette)
    return [chip._replace(detail=x) for chip, x in zip(chips, details, strict=True)], inks


def _create_chips(inks: np.ndarray, palette: Palette) -> list[Chip]:
    names = (palette.names.get(ink, "") for ink in inks.tolist())
    return list(map(Chip, format_hex_codes(inks), names))


def _recolor_pattern(
    pattern: Pattern, tile: Tensor, design_inks: Palette, chip_inks: np.ndarray, palette: str
) -> ColorwayView:
    """Return a colorway whose chips are in the order of `chip_inks`, so each row is one screen."""
    source_inks, new_inks = design_inks.inks, parse_palette("palette", palette).inks
    # Colorway's output has one code per ink of the design, in order.
    is_paired = len(new_inks) == len(source_inks)
    if is_paired:
        first_indices = np.sort(np.unique(source_inks, return_index=True)[1])
        palette = ", ".join(parse_palette("palette", palette).format_inks(new_inks[first_indices]))
    result = colorway(
        _shrink_image(tile),
        palette=palette,
        match="in-order" if is_paired else "lightness",
        inks=", ".join(format_hex_codes(source_inks)),
    )
    targets = parse_palette("palette", ", ".join(result.inks))
    replacements = dict(zip(design_inks.unique_inks.tolist(), targets.inks.tolist(), strict=True))
    inks = np.array([replacements.get(ink, ink) for ink in chip_inks.tolist()])
    pixels = _flatten_image("image", result.image, None)
    return ColorwayView(replace(pattern, tile=pixels), _create_chips(inks, targets))


def _shrink_image(image: Tensor) -> Tensor:
    """Subsample, since filtering would blend the inks."""
    step = math.ceil(math.sqrt(image.shape[1] * image.shape[2] / THUMBNAIL_PIXELS))
    return image[:, ::step, ::step]


def _flatten_image(
    name: str, image: Tensor, ground: int | None, progress: Progress = ignore_progress
) -> np.ndarray:
    """Return [H,W,3] uint8, with `ground` or white under any transparency."""
    pixels = quantize_image(name, image, 8, progress, flatten=ground is None)
    if pixels.shape[2] == 4:
        cloth = Image.new("RGB", pixels.shape[1::-1], tuple(unpack_bytes(np.array(ground))))
        cloth.paste(layer := Image.fromarray(pixels), mask=layer)
        return np.array(cloth)
    return pixels.repeat(3, 2) if pixels.shape[2] == 1 else pixels
