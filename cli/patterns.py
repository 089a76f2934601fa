"""The commands that make, resize and lay out tiles."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable

from torch import Tensor

from ..core.base.settings import Setting
from ..core.base.units import UNITS, UNITS_HELP, describe_size
from ..core.files.image_reader import read_image
from ..core.image.repeat import LAYOUT_HELP, LAYOUTS
from ..core.pattern.padding import PAD_SETTINGS, Padding, repeat_crop, repeat_pad
from ..core.pattern.resize import FILTERS, FITS, RESIZE_HELP, RESIZE_SETTINGS, resize_repeat
from ..core.pattern.seamless import (
    BATCH_MODES,
    PERIOD_MODES,
    SEAMLESS_HELP,
    SEAMLESS_SETTINGS,
    make_seamless,
)
from ..core.pattern.symmetry.groups import GROUP_HELP, GROUPS
from ..core.pattern.symmetry.wallpaper import SYMMETRY_SETTINGS, keep_symmetry, wallpaper_symmetry
from ..core.pattern.tile import (
    NORMAL_MAP_HELP,
    TILE_SETTINGS,
    describe_tiling,
    measure_banding,
    tile_pattern,
)
from .flags import (
    DEFAULT_DPI_HELP,
    add_choice_flag,
    add_file_flag,
    add_image_arguments,
    add_setting_flags,
    get_option_values,
)
from .processing import InputImage, OperationResult, convert_frames, convert_images


def declare_seamless(parser: ArgumentParser) -> None:
    _declare_tile_command(parser, SEAMLESS_SETTINGS, image="Any image.")
    add_choice_flag(parser, "period", PERIOD_MODES, SEAMLESS_HELP["period"])
    add_choice_flag(parser, "batch", BATCH_MODES, SEAMLESS_HELP["batch"])


def run_seamless(options: Namespace) -> None:
    setting_names = *SEAMLESS_SETTINGS, "repeat", "period", "batch"
    if options.batch == "set":
        settings = get_option_values(options, *setting_names)
        convert_frames(
            options,
            options.image,
            lambda images, progress: make_seamless(images, progress=progress, **settings),
            (),
        )
    else:
        _apply_operation(make_seamless, options, *setting_names)


def declare_symmetry(parser: ArgumentParser) -> None:
    add_image_arguments(parser, image="A motif on a plain or transparent background, or any image.")
    add_choice_flag(parser, "group", GROUPS, GROUP_HELP)
    add_setting_flags(parser, SYMMETRY_SETTINGS)


def run_symmetry(options: Namespace) -> None:
    _apply_operation(wallpaper_symmetry, options, *SYMMETRY_SETTINGS, "group")


def declare_keep_symmetry(parser: ArgumentParser) -> None:
    add_image_arguments(parser, image="A unit from the symmetry command, after processing.")
    parser.add_argument("--group", choices=GROUPS, required=True, help="the unit's wallpaper group")


def run_keep_symmetry(options: Namespace) -> None:
    _apply_operation(keep_symmetry, options, "group")


def declare_tile(parser: ArgumentParser) -> None:
    _declare_tile_command(parser, {}, image="One tile.")
    add_setting_flags(parser, TILE_SETTINGS, dpi=DEFAULT_DPI_HELP)
    add_choice_flag(parser, "units", UNITS, UNITS_HELP)
    add_file_flag(parser, "unit", "also write the straight-repeat unit")
    parser.add_argument("--normal-map", action="store_true", help=NORMAL_MAP_HELP)


def run_tile(options: Namespace) -> None:
    def tile_image(source: InputImage) -> OperationResult:
        settings = get_option_values(options, *TILE_SETTINGS, "repeat", "units", "normal_map")
        settings["dpi"] = source.print_dpi
        tiling = tile_pattern(source.image, **settings)
        banding = measure_banding(source.image, repeat=options.repeat)
        sys.stdout.write(describe_tiling(tiling.seam, banding) + "\n")
        is_to_scale = options.units != "px" and bool(options.width or options.height)
        return OperationResult(tiling.pattern, tiling.unit, is_to_scale)

    convert_images(options, options.image, tile_image, secondary_path=options.unit)


def declare_resize(parser: ArgumentParser) -> None:
    _declare_tile_command(parser, {}, image="One tile.")
    width_help = f"{RESIZE_SETTINGS['width'].default:g}, or 0 with --height"
    add_setting_flags(parser, RESIZE_SETTINGS, width=width_help)
    add_choice_flag(parser, "units", UNITS, UNITS_HELP)
    add_choice_flag(parser, "fit", FITS, RESIZE_HELP["fit"])
    add_choice_flag(parser, "filter", FILTERS, RESIZE_HELP["filter"])


def run_resize(options: Namespace) -> None:
    def resize_tile(source: InputImage) -> Tensor:
        settings = get_option_values(options, *RESIZE_SETTINGS, "repeat", "units", "fit", "filter")
        tile = resize_repeat(source.image, **settings)
        sys.stdout.write(describe_size(tile.shape[1], tile.shape[2], options.dpi) + "\n")
        return tile

    convert_images(options, options.image, resize_tile)


def declare_pad(parser: ArgumentParser) -> None:
    _declare_tile_command(parser, PAD_SETTINGS, image="One seamless tile.")


def run_pad(options: Namespace) -> None:
    settings = get_option_values(options, "repeat", "margin")
    convert_images(options, options.image, lambda source: repeat_pad(source.image, **settings)[0])


def declare_crop(parser: ArgumentParser) -> None:
    tile_help = "The original tile. Pass the same --repeat and --margin as to the pad command."
    _declare_tile_command(
        parser, PAD_SETTINGS, image="The padded image, after processing.", tile=tile_help
    )


def run_crop(options: Namespace) -> None:
    padding = Padding.from_tile(read_image(options.tile), options.repeat, options.margin)
    convert_images(
        options, options.image, lambda source: repeat_crop(source.image, padding), [options.tile]
    )


def _declare_tile_command(
    parser: ArgumentParser, settings: dict[str, Setting], **inputs: str
) -> None:
    add_image_arguments(parser, **inputs)
    add_choice_flag(parser, "repeat", LAYOUTS, LAYOUT_HELP)
    add_setting_flags(parser, settings)


def _apply_operation(
    operation: Callable[..., Tensor], options: Namespace, *setting_names: str
) -> None:
    settings = get_option_values(options, *setting_names)
    convert_images(
        options,
        options.image,
        lambda source: operation(source.image, progress=source.progress, **settings),
    )
