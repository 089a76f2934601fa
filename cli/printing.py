"""The commands that select inks and write print files."""

import logging
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path

from ..core.base.errors import InputError
from ..core.base.units import FRACTIONAL_DPI
from ..core.files.file_names import sanitize_name
from ..core.files.image_formats import LOSSLESS_FORMATS, get_output_format
from ..core.files.image_reader import read_image
from ..core.image.repeat import LAYOUT_HELP, LAYOUTS
from ..core.inks.codes import format_hex_codes
from ..core.inks.colorway import (
    COLORWAY_HELP,
    COLORWAY_SETTINGS,
    DEFAULT_PALETTE,
    MATCH_MODES,
    Colorway,
    colorway,
    parse_new_palette,
)
from ..core.inks.ink_sets import analyze_images, find_design_inks, select_shared_inks
from ..core.inks.reduce import REDUCE_HELP, REDUCE_SETTINGS, Reduction, reduce_colors
from ..core.printing.formats import FORMATS
from ..core.printing.save import PRINT_HELP, save_for_print
from ..core.printing.screens import SCREEN_HELP, SCREEN_SETTINGS
from .flags import (
    DEFAULT_DPI_HELP,
    add_choice_flag,
    add_file_flag,
    add_image_arguments,
    add_setting_flags,
    get_option_values,
)
from .listing import has_multiple_inputs, is_directory_name, is_image_name, list_image_paths
from .processing import (
    InputImage,
    OperationResult,
    convert_images,
    process_images,
    read_readable_images,
)

logger = logging.getLogger(__name__)

SEPARATION_OPTIONS = ("inks", "ground", "print_order", "repeat")


def declare_reduce(parser: ArgumentParser) -> None:
    _declare_ink_command(parser, "An image or tile.", REDUCE_HELP["inks"])
    add_setting_flags(parser, REDUCE_SETTINGS, dpi=DEFAULT_DPI_HELP)
    parser.add_argument("--dither", action="store_true", help=REDUCE_HELP["dither"])
    add_choice_flag(parser, "repeat", LAYOUTS, LAYOUT_HELP)


def run_reduce(options: Namespace) -> None:
    if _shares_inks(options):
        options.inks = select_shared_inks(
            read_readable_images(options.image), colors=options.colors
        )

    def reduce_image(source: InputImage) -> Reduction:
        settings = get_option_values(options, *REDUCE_SETTINGS, "inks", "dither", "repeat")
        settings["dpi"] = source.print_dpi
        reduced = reduce_colors(source.image, progress=source.progress, **settings)
        for code, coverage in zip(reduced.inks, reduced.coverage, strict=True):
            sys.stdout.write(f"{code} {coverage:.1%}\n")
        return reduced

    _run_ink_command(options, reduce_image)


def declare_colorway(parser: ArgumentParser) -> None:
    _declare_ink_command(parser, "A painted or flat design.", COLORWAY_HELP["inks"])
    parser.add_argument(
        "--palette", default=DEFAULT_PALETTE, metavar="CODES", help=COLORWAY_HELP["palette"]
    )
    add_file_flag(parser, "picture", COLORWAY_HELP["picture"])
    add_choice_flag(parser, "match", MATCH_MODES, COLORWAY_HELP["match"])
    add_setting_flags(parser, COLORWAY_SETTINGS)


def run_colorway(options: Namespace) -> None:
    reference = options.picture and read_image(options.picture)
    if _shares_inks(options):
        new_inks = parse_new_palette(options.palette, reference).unique_inks
        designs = analyze_images(read_readable_images(options.image))
        options.inks = ", ".join(format_hex_codes(find_design_inks(designs, new_inks)))
    settings = get_option_values(options, *COLORWAY_SETTINGS, "palette", "match", "inks")

    def recolor_image(source: InputImage) -> Colorway:
        recolored = colorway(
            source.image,
            picture=reference,
            progress=source.progress,
            notify=logger.warning,
            **settings,
        )
        sys.stdout.write(", ".join(recolored.inks) + "\n")
        return recolored

    _run_ink_command(options, recolor_image, options.picture)


def declare_save_command(parser: ArgumentParser, image_help: str) -> None:
    """Declare what the print and spec-sheet commands have in common."""
    add_image_arguments(parser, "the output directory", image=image_help)
    prefix_help = f"{PRINT_HELP['filename_prefix']} (default: the input file's name)"
    parser.add_argument("--filename-prefix", metavar="TEXT", help=prefix_help)
    add_setting_flags(parser, {"dpi": FRACTIONAL_DPI}, dpi=DEFAULT_DPI_HELP)
    for name in ("inks", "ground", "print_order"):
        flag = f"--{name.replace('_', '-')}"
        parser.add_argument(flag, default="", metavar="INKS", help=SCREEN_HELP[name])
    add_choice_flag(parser, "repeat", LAYOUTS, LAYOUT_HELP)


def get_filename_prefix(options: Namespace, source: InputImage) -> str:
    stem = source.path.stem.encode(errors="replace").decode()
    return options.filename_prefix or sanitize_name(stem)


def declare_print(parser: ArgumentParser) -> None:
    declare_save_command(parser, "The image to save, with its pixel size unchanged; see resize.")
    add_setting_flags(parser, SCREEN_SETTINGS)
    parser.add_argument("--marks", action="store_true", help=SCREEN_HELP["marks"])
    format_help = f"{PRINT_HELP['format']} (default: png, or png-16 for a 16-bit image)"
    parser.add_argument("--format", choices=FORMATS, help=format_help)


def run_print(options: Namespace) -> None:
    if is_image_name(options.output):
        raise InputError(
            f"{options.output} is an image file name. Give -o a directory, and use --format."
        )

    def save_image(source: InputImage) -> None:
        format_name = options.format or ("png-16" if source.bit_depth == 16 else "png")
        files, report = save_for_print(
            source.image,
            options.output,
            filename_prefix=get_filename_prefix(options, source),
            dpi=source.resolution or source.print_dpi,
            format=format_name,
            progress=source.progress,
            **get_option_values(options, *SEPARATION_OPTIONS, *SCREEN_SETTINGS, "marks"),
        )
        if 1 < FORMATS[format_name].bit_depth < source.bit_depth:
            logger.warning("%s is 8-bit. png-16 and tiff-16 keep the 16-bit depth.", files[0])
        sys.stdout.writelines(f"{line}\n" for line in (*files, report))

    # A print file can store two resolutions, unless --dpi replaces them with one.
    process_images(options, options.image, save_image, square_pixels=options.dpi is not None)


def _declare_ink_command(parser: ArgumentParser, image_help: str, inks_help: str) -> None:
    add_image_arguments(parser, image=image_help)
    parser.add_argument("--inks", default="", metavar="CODES", help=inks_help)
    add_file_flag(parser, "swatches", "also write the swatch card")
    parser.add_argument(
        "--separate-inks",
        action="store_true",
        help="select inks for each image, instead of one set for all",
    )


def _shares_inks(options: Namespace) -> bool:
    is_set = len(list_image_paths(options.image)) > 1
    return is_set and not (options.inks.strip() or options.separate_inks)


def _run_ink_command(
    options: Namespace,
    operation: Callable[[InputImage], Reduction | Colorway],
    *other_inputs: Path | None,
) -> None:
    output = Path(options.output)
    is_single_file = not (has_multiple_inputs(options.image) or is_directory_name(options.output))
    if is_single_file and get_output_format(output) not in LOSSLESS_FORMATS:
        raise InputError(
            f"The format of {output} may not preserve exact ink colors. Use .png or .tiff."
        )

    def apply_inks(source: InputImage) -> OperationResult:
        result = operation(source)
        return OperationResult(result.image, result.swatches)

    convert_images(options, options.image, apply_inks, other_inputs, options.swatches)
