"""The commands that save and apply looks, and restore colors."""

import logging
from argparse import ArgumentParser, Namespace
from pathlib import Path

from torch import Tensor

from ..core.base.errors import InputError
from ..core.files.image_reader import read_image
from ..core.image.repeat import REPEAT_HELP, REPEATS
from ..core.looks.files import load_look, save_look
from ..core.looks.fit import fit_look
from ..core.looks.look import LOOK_SETTINGS, apply_look
from ..core.looks.restore import RESTORE_HELP, RESTORE_SETTINGS, restore_colors
from .flags import (
    add_choice_flag,
    add_file_flag,
    add_image_arguments,
    add_setting_flags,
    get_option_values,
)
from .listing import list_image_paths
from .masks import read_mask
from .processing import InputImage, convert_images

logger = logging.getLogger(__name__)


def declare_save_look(parser: ArgumentParser) -> None:
    parser.add_argument("content", type=Path, metavar="CONTENT", help="An image before grading.")
    graded_help = "The same image after grading, by the photo command or any other program."
    parser.add_argument("graded", type=Path, metavar="GRADED", help=graded_help)
    parser.add_argument("-o", "--output", required=True, metavar="OUT", help="a .cube file")
    add_file_flag(parser, "mask", "White where the image was graded.")


def run_save_look(options: Namespace) -> None:
    content, graded = read_image(options.content), read_image(options.graded)
    save_look(fit_look(content, graded, mask=read_mask(options.mask)), options.output)


def declare_apply_look(parser: ArgumentParser) -> None:
    add_image_arguments(parser, image="The image to grade.", look="A .cube file.")
    add_setting_flags(parser, LOOK_SETTINGS)


def run_apply_look(options: Namespace) -> None:
    look = load_look(options.look)

    def grade_image(file: InputImage) -> Tensor:
        return apply_look(file.image, look, strength=options.strength, progress=file.progress)

    convert_images(options, options.image, grade_image, [options.look])


def declare_restore_colors(parser: ArgumentParser) -> None:
    source_help = f"{RESTORE_HELP['source']} In a directory, sources are matched by file name."
    add_image_arguments(parser, image=RESTORE_HELP["image"], source=source_help)
    add_setting_flags(parser, RESTORE_SETTINGS)
    add_file_flag(parser, "mask", RESTORE_HELP["mask"])
    add_choice_flag(parser, "repeat", REPEATS, REPEAT_HELP)


def run_restore_colors(options: Namespace) -> None:
    source_paths = list_image_paths([options.source])
    settings = get_option_values(options, "strength", "repeat")
    settings["mask"] = read_mask(options.mask)

    def restore_image(file: InputImage) -> Tensor:
        path = _find_source(file.path, source_paths) if options.source.is_dir() else options.source
        return restore_colors(
            file.image,
            read_image(path),
            progress=file.progress,
            notify=lambda text: logger.warning("%s: %s", file.path.name, text),
            **settings,
        )

    convert_images(options, options.image, restore_image, [*source_paths, options.mask])


def _find_source(image_path: Path, source_paths: list[Path]) -> Path:
    """Return the source with the same name as `image_path`, or else with the same stem."""
    matches = [path for path in source_paths if path.stem.casefold() == image_path.stem.casefold()]
    matches = [path for path in matches if path.name == image_path.name] or matches
    if len(matches) != 1:
        raise InputError(
            f"{source_paths[0].parent} has {len(matches)} images named {image_path.stem}. "
            "Give each image exactly one source with its name."
        )
    return matches[0]
