"""The commands for game textures: equalize, material, split-sprites and join-sprites."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

import torch

from ..core.base.errors import InputError
from ..core.base.progress import scale_progress
from ..core.files.atomic_write import write_atomically
from ..core.files.image_reader import read_image
from ..core.files.image_writer import encode_image, translate_write_errors
from ..core.files.numbered_files import PREFIX_HELP
from ..core.image.repeat import LAYOUTS, REPEATS
from ..core.materials.equalize import EQUALIZE_HELP, EQUALIZE_SETTINGS, equalize_lighting
from ..core.materials.maps import MATERIAL_HELP, MATERIAL_SETTINGS, material_maps
from ..core.materials.normals import NORMAL_FORMATS
from ..core.materials.save import SAVE_REPEAT_HELP, save_material
from ..core.materials.sprites import SPRITE_HELP, SPRITE_SETTINGS, join_sprites, split_sprites
from .flags import (
    add_choice_flag,
    add_file_flag,
    add_image_arguments,
    add_setting_flags,
    get_option_values,
)
from .listing import has_multiple_inputs, is_image_name, list_image_paths
from .outputs import check_outputs
from .printing import get_filename_prefix
from .processing import (
    InputImage,
    convert_images,
    encode_output,
    process_images,
    write_numbered_images,
)

ESTIMATION_FRACTION = 0.3  # Of the progress bar; the remainder is for encoding.


def declare_equalize(parser: ArgumentParser) -> None:
    add_image_arguments(parser, image=EQUALIZE_HELP["image"])
    add_setting_flags(parser, EQUALIZE_SETTINGS)
    add_choice_flag(parser, "repeat", REPEATS, EQUALIZE_HELP["repeat"])


def run_equalize(options: Namespace) -> None:
    settings = get_option_values(options, *EQUALIZE_SETTINGS, "repeat")
    convert_images(
        options,
        options.image,
        lambda source: equalize_lighting(source.image, progress=source.progress, **settings),
    )


def declare_material(parser: ArgumentParser) -> None:
    _declare_directory_command(parser, MATERIAL_HELP["image"])
    add_choice_flag(parser, "repeat", LAYOUTS, SAVE_REPEAT_HELP)
    add_setting_flags(parser, MATERIAL_SETTINGS)
    add_choice_flag(parser, "normal-format", NORMAL_FORMATS, MATERIAL_HELP["normal_format"])
    parser.add_argument("--invert-height", action="store_true", help=MATERIAL_HELP["invert_height"])
    add_file_flag(parser, "height-map", MATERIAL_HELP["height_map"])
    add_file_flag(parser, "preview", "also write the material lit, and tiled 2x2")


def run_material(options: Namespace) -> None:
    directory = _get_output_directory(options)
    if options.preview and has_multiple_inputs(options.image):
        raise InputError(f"{options.preview} is a single file, so pass a single input image.")
    check_outputs([options.preview], [*options.image, options.height_map])
    settings = get_option_values(
        options, *MATERIAL_SETTINGS, "repeat", "normal_format", "invert_height"
    )
    height_map = read_image(options.height_map) if options.height_map else None

    def write_material(source: InputImage) -> None:
        progress = scale_progress(source.progress, 0, ESTIMATION_FRACTION)
        material = material_maps(source.image, height_map=height_map, progress=progress, **settings)
        maps = material._asdict()
        preview = maps.pop("preview")
        preview_data = encode_image(preview, options.preview) if options.preview else None
        files, report = save_material(
            source.image,
            directory,
            filename_prefix=get_filename_prefix(options, source),
            repeat=options.repeat,
            progress=scale_progress(source.progress, ESTIMATION_FRACTION, 1),
            **maps,
        )
        if preview_data:
            _write_file(options.preview, preview_data)
        sys.stdout.writelines(f"{line}\n" for line in (*files, report))

    process_images(options, options.image, write_material)


def declare_split_sprites(parser: ArgumentParser) -> None:
    _declare_directory_command(parser, SPRITE_HELP["image"])
    add_setting_flags(parser, SPRITE_SETTINGS)


def run_split_sprites(options: Namespace) -> None:
    directory = _get_output_directory(options)

    def write_cells(source: InputImage) -> None:
        cells = split_sprites(source.image, **get_option_values(options, *SPRITE_SETTINGS))
        write_numbered_images(
            source, cells.split(1), directory, get_filename_prefix(options, source)
        )

    process_images(options, options.image, write_cells)


def declare_join_sprites(parser: ArgumentParser) -> None:
    add_image_arguments(parser, "the sheet's image file", images=SPRITE_HELP["images"])
    add_setting_flags(parser, {"columns": SPRITE_SETTINGS["columns"]})


def run_join_sprites(options: Namespace) -> None:
    output = Path(options.output)
    check_outputs([output], list_image_paths(options.images))
    cells: list[InputImage] = []
    process_images(options, options.images, cells.append)
    for cell in cells:
        if cell.image.shape[1:3] != cells[0].image.shape[1:3]:
            raise InputError(
                f"{cell.path} differs from {cells[0].path} in size. Give all cells the same size."
            )
    # A cell that is opaque everywhere may have been saved without alpha.
    channel_count = max(cell.image.shape[3] for cell in cells)
    images = [
        torch.nn.functional.pad(cell.image, (0, channel_count - cell.image.shape[3]), value=1)
        for cell in cells
    ]
    sheet = join_sprites(torch.cat(images), columns=options.columns)
    deepest_cell = max(cells, key=lambda cell: cell.bit_depth)
    _write_file(output, encode_output(deepest_cell, sheet, output))


def _declare_directory_command(parser: ArgumentParser, image_help: str) -> None:
    add_image_arguments(parser, "the output directory", image=image_help)
    parser.add_argument(
        "--filename-prefix", metavar="NAME", help=f"{PREFIX_HELP} (default: the input's name)"
    )


def _get_output_directory(options: Namespace) -> Path:
    if is_image_name(options.output):
        raise InputError(f"{options.output} is an image file name. Give -o a directory.")
    return Path(options.output)


def _write_file(path: Path, data: bytes) -> None:
    with translate_write_errors(path):
        write_atomically(path, data)
