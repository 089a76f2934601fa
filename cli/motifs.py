"""The commands that cut out motifs and scatter them."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import torch.nn.functional as F
from torch import Tensor

from ..core.base.errors import InputError
from ..core.base.progress import ignore_progress, scale_progress
from ..core.base.units import convert_to_resolution
from ..core.files.atomic_write import write_atomically
from ..core.files.file_names import sanitize_name
from ..core.files.image_reader import read_image_file
from ..core.files.image_writer import translate_write_errors
from ..core.image.repeat import LAYOUT_HELP, LAYOUTS
from ..core.motifs.cut_out import BORDER_PIXELS, CUT_OUT_HELP, CUT_OUT_SETTINGS, cut_out
from ..core.motifs.shapes import find_alpha_window
from ..core.motifs.toss import DEFAULT_GROUND, HEADING_COUNTS, TOSS_HELP, TOSS_SETTINGS, toss
from .flags import (
    add_choice_flag,
    add_file_flag,
    add_image_arguments,
    add_setting_flags,
    get_option_values,
)
from .listing import is_directory_name, is_image_name, list_image_paths
from .masks import read_mask
from .outputs import check_outputs
from .processing import InputImage, encode_output, process_images, write_numbered_images
from .progress import open_progress_bar

CUT_FRACTION = 0.7  # Of the progress bar; the remainder is for encoding.


def declare_cut_out(parser: ArgumentParser) -> None:
    add_image_arguments(parser, "the directory for a PNG per motif", image=CUT_OUT_HELP["image"])
    add_setting_flags(parser, CUT_OUT_SETTINGS)
    add_file_flag(parser, "mask", CUT_OUT_HELP["mask"])
    parser.add_argument("--invert-mask", action="store_true", help=CUT_OUT_HELP["invert_mask"])
    parser.add_argument("--fill-holes", action="store_true", help=CUT_OUT_HELP["fill_holes"])


def run_cut_out(options: Namespace) -> None:
    if is_image_name(options.output):
        raise InputError(f"{options.output} is an image file name. Give -o a directory.")
    settings = get_option_values(options, *CUT_OUT_SETTINGS, "invert_mask", "fill_holes")
    mask = read_mask(options.mask)

    def save_motifs(source: InputImage) -> None:
        progress = scale_progress(source.progress, 0, CUT_FRACTION)
        motifs = cut_out(source.image, mask=mask, progress=progress, **settings)
        write_numbered_images(
            source._replace(progress=scale_progress(source.progress, CUT_FRACTION, 1)),
            map(_trim_padding, motifs),
            Path(options.output),
            sanitize_name(source.path.stem),
        )

    process_images(options, options.image, save_motifs)


def _trim_padding(motif: Tensor) -> Tensor:
    window = find_alpha_window(motif[..., 3].numpy() > 0)
    return F.pad(motif[window], (0, 0, *[BORDER_PIXELS] * 4))[None]


def declare_toss(parser: ArgumentParser) -> None:
    add_image_arguments(parser, "the output image", motif="A motif with alpha, as from cut-out.")
    add_choice_flag(parser, "repeat", LAYOUTS, LAYOUT_HELP)
    add_choice_flag(parser, "direction", HEADING_COUNTS, TOSS_HELP["direction"])
    add_setting_flags(parser, TOSS_SETTINGS)
    ground_help = f"{TOSS_HELP['ground']} (default: {DEFAULT_GROUND})"
    parser.add_argument("--ground", default=DEFAULT_GROUND, metavar="CODE", help=ground_help)
    dpi_help = "The resolution to store in the file. (default: that of the first motif)"
    parser.add_argument("--dpi", type=float, metavar="N", help=dpi_help)


def run_toss(options: Namespace) -> None:
    if is_directory_name(options.output):
        raise InputError(f"{options.output} is a directory. Give -o a file, such as tile.png.")
    paths, output = list_image_paths(options.motif), Path(options.output)
    check_outputs([output], paths)
    files = [read_image_file(path) for path in paths]
    first = InputImage(paths[0], *files[0], ignore_progress)
    if options.dpi is not None:
        first = first._replace(resolution=convert_to_resolution(options.dpi))
    settings = get_option_values(options, *TOSS_SETTINGS, "repeat", "direction", "ground")
    with open_progress_bar(1) as progress:
        tile = toss([file.image for file in files], progress=progress, **settings)
    with translate_write_errors(output):
        write_atomically(output, encode_output(first, tile, output))
