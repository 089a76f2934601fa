"""The stylize, photo and mask commands."""

import logging
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path

from torch import Tensor

from ..core.base.progress import Progress
from ..core.base.settings import Setting
from ..core.image.repeat import REPEAT_HELP, REPEATS
from ..core.models.model import load_model
from ..core.models.specs import CTA_KIND, LITE_KIND
from ..core.stylize.painterly import (
    DEFAULT_QUALITY,
    QUALITIES,
    STYLIZE_HELP,
    STYLIZE_SETTINGS,
    stylize,
)
from ..core.stylize.pattern_mask import (
    MASK_SETTINGS,
    METHOD_HELP,
    METHODS,
    MODEL_HELP,
    pattern_mask,
)
from ..core.stylize.photo import PHOTO_HELP, PHOTO_SETTINGS, stylize_photo
from ..core.video.temporal_blend import VIDEO_MODES
from .flags import (
    add_choice_flag,
    add_file_flag,
    add_image_arguments,
    add_model_flags,
    add_setting_flags,
    get_option_values,
)
from .listing import has_multiple_inputs
from .masks import NO_MASK, REGION_SYNTAX, parse_region, read_mask, read_regions
from .processing import convert_frames, convert_images
from .styles import add_style_batch_flags, list_style_paths, read_styles

logger = logging.getLogger(__name__)

REGION_FLAG_HELP = (
    f"{REGION_SYNTAX}: another style for part of the image, with {NO_MASK} for no mask. "
    "Repeat the flag for each region."
)


def declare_stylize(parser: ArgumentParser) -> None:
    _declare_stylizer(parser, STYLIZE_HELP, STYLIZE_SETTINGS, LITE_KIND)
    add_file_flag(parser, "pattern-mask", STYLIZE_HELP["pattern_mask"])
    add_choice_flag(parser, "quality", QUALITIES, STYLIZE_HELP["quality"], DEFAULT_QUALITY)


def run_stylize(options: Namespace) -> None:
    settings = get_option_values(options, *STYLIZE_SETTINGS, "style_batch", "quality")
    settings["pattern_mask"] = read_mask(options.pattern_mask)
    _run_stylizer(stylize, options, options.pattern_mask, **settings)


def declare_photo(parser: ArgumentParser) -> None:
    _declare_stylizer(parser, PHOTO_HELP, PHOTO_SETTINGS, CTA_KIND)
    parser.add_argument("--auto-threshold", action="store_true", help=PHOTO_HELP["auto_threshold"])


def run_photo(options: Namespace) -> None:
    _run_stylizer(
        stylize_photo,
        options,
        **get_option_values(options, *PHOTO_SETTINGS, "auto_threshold", "style_batch"),
    )


def declare_mask(parser: ArgumentParser) -> None:
    add_image_arguments(parser, image="The image in which to detect outlines.")
    add_choice_flag(parser, "method", METHODS, METHOD_HELP)
    add_setting_flags(parser, MASK_SETTINGS)
    add_file_flag(parser, "model", MODEL_HELP)
    add_choice_flag(parser, "repeat", REPEATS, REPEAT_HELP)


def run_mask(options: Namespace) -> None:
    settings = get_option_values(options, *MASK_SETTINGS, "method", "repeat")
    if options.model or options.method == "learned":
        settings["model"] = load_model(options.model or LITE_KIND)
    convert_images(
        options,
        options.image,
        lambda source: pattern_mask(source.image, progress=source.progress, **settings),
    )


def _declare_stylizer(
    parser: ArgumentParser, help_texts: dict[str, str], settings: dict[str, Setting], kind: str
) -> None:
    add_image_arguments(parser, content=help_texts["content"], style=help_texts["style"])
    add_setting_flags(parser, settings)
    add_choice_flag(parser, "repeat", REPEATS, REPEAT_HELP)
    add_file_flag(parser, "mask", help_texts["mask"])
    parser.add_argument(
        "--invert-mask", action="store_true", help="Stylize where the mask is black."
    )
    parser.add_argument(
        "--region", nargs="+", action="append", default=[], metavar="X", help=REGION_FLAG_HELP
    )
    parser.add_argument(
        "--no-snap", action="store_true", help="Do not snap region masks to image edges."
    )
    video_help = "Treat the images as frames; a directory is sorted by name. (default: off)"
    parser.add_argument("--video", choices=VIDEO_MODES, default="off", help=video_help)
    add_style_batch_flags(parser)
    add_model_flags(parser, kind)


def _run_stylizer(
    stylizer: Callable[..., Tensor],
    options: Namespace,
    *other_inputs: Path | None,
    **settings: object,
) -> None:
    region_specs = [parse_region(arguments) for arguments in options.region]
    style_paths = list_style_paths(options)
    style, model = read_styles(style_paths), load_model(options.model, options.device)
    settings |= get_option_values(options, "repeat", "invert_mask", "video")
    settings["mask"] = read_mask(options.mask)
    settings["regions"] = read_regions(region_specs, snap=not options.no_snap)

    def stylize_images(images: Tensor, progress: Progress) -> Tensor:
        return stylizer(images, style, model, progress=progress, notify=logger.warning, **settings)

    if has_multiple_inputs(options.content):  # If STYLE is omitted, the last content is the style.
        logger.info("The style is %s", options.style)
    input_paths = [*style_paths, options.mask, *other_inputs]
    input_paths += [path for spec in region_specs for path in spec.paths]
    if options.video == "off":
        convert_images(
            options,
            options.content,
            lambda source: stylize_images(source.image, source.progress),
            input_paths,
        )
    else:
        convert_frames(options, options.content, stylize_images, input_paths)
