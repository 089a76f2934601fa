"""The commands that draw a contact sheet of every content image in every style."""

import logging
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path

from torch import Tensor

from ..core.base.errors import InputError
from ..core.base.memory import check_pixel_count
from ..core.base.settings import Setting, check_settings
from ..core.files.image_reader import read_image
from ..core.files.image_writer import write_image
from ..core.image.contact_sheet import Cell, draw_contact_sheet, resize_longer_side
from ..core.models.model import load_model
from ..core.models.specs import CTA_KIND, LITE_KIND
from ..core.stylize.painterly import STYLIZE_SETTINGS, stylize
from ..core.stylize.photo import PHOTO_SETTINGS, stylize_photo
from .flags import add_image_arguments, add_model_flags, add_setting_flags, get_option_values
from .listing import is_directory_name, list_image_paths
from .outputs import check_outputs
from .progress import open_progress_bar

logger = logging.getLogger(__name__)

SHEET_SETTINGS = {"side": Setting(384, 64, 2048, "The longer side of each cell, in pixels.")}
# Contents are not downscaled below this before stylizing, so a cell matches the full-size result.
MIN_PREVIEW_SIDE = 1024


def declare_sheet(parser: ArgumentParser) -> None:
    _declare_sheet_command(parser, STYLIZE_SETTINGS, LITE_KIND)


def run_sheet(options: Namespace) -> None:
    _run_sheet_command(stylize, options, **get_option_values(options, *STYLIZE_SETTINGS))


def declare_photo_sheet(parser: ArgumentParser) -> None:
    _declare_sheet_command(parser, PHOTO_SETTINGS, CTA_KIND)


def run_photo_sheet(options: Namespace) -> None:
    _run_sheet_command(stylize_photo, options, **get_option_values(options, *PHOTO_SETTINGS))


def _declare_sheet_command(parser: ArgumentParser, settings: dict[str, Setting], kind: str) -> None:
    add_image_arguments(parser, "the output image", content="The content image of a row.")
    styles_help = "Style images or directories, with a column per image."
    parser.add_argument(
        "--styles", type=Path, nargs="+", required=True, metavar="STYLE", help=styles_help
    )
    add_setting_flags(parser, SHEET_SETTINGS | settings)
    add_model_flags(parser, kind)


def _run_sheet_command(
    stylizer: Callable[..., Tensor], options: Namespace, **settings: object
) -> None:
    side = options.side
    check_settings(SHEET_SETTINGS, side=side)
    content_paths, style_paths = list_image_paths(options.content), list_image_paths(options.styles)
    if is_directory_name(options.output):
        raise InputError(f"{options.output} is a directory. Give -o a file, such as sheet.jpg.")
    check_outputs([Path(options.output)], [*content_paths, *style_paths])
    check_pixel_count(
        "the sheet", 1, side * (len(content_paths) + 1), side * (len(style_paths) + 1)
    )
    model, failed_names = load_model(options.model, options.device), []

    def read_input(path: Path, max_side: int) -> Tensor | None:
        try:
            image = read_image(path)
        except InputError as error:
            logger.error("%s", error)
            failed_names.append(path.name)
            return None
        return image if max(image.shape[1:3]) <= max_side else resize_longer_side(image, max_side)

    def create_cell(caption: str, image: Tensor) -> Cell:
        return caption, resize_longer_side(image, side)

    preview_side = max(side, MIN_PREVIEW_SIDE)
    contents = [
        (path.stem, image)
        for path in content_paths
        if (image := read_input(path, preview_side)) is not None
    ]
    columns: list[list[Cell | None]] = [[None, *(create_cell(*content) for content in contents)]]
    with open_progress_bar(len(contents) * len(style_paths)) as progress:
        # Styles are the outer loop, so that each is encoded once.
        for style_index, path in enumerate(style_paths):
            if (style := read_input(path, 2 * preview_side)) is None:
                continue
            columns.append([create_cell(path.stem, style)])
            for row_count, (_, content) in enumerate(contents, 1):
                columns[-1].append(create_cell("", stylizer(content, style, model, **settings)))
                progress((style_index + row_count / len(contents)) / len(style_paths))
    if contents and len(columns) > 1:
        cells = [cell for row in zip(*columns, strict=True) for cell in row]
        write_image(draw_contact_sheet(cells, len(columns)), options.output)
    if failed_names:
        raise InputError(f"The sheet omits unreadable images: {', '.join(failed_names)}.")
