"""The command that writes a spec sheet."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..core.base.errors import InputError
from ..core.files.image_reader import read_image
from ..core.printing.spec_sheet import PAPERS, SHEET_HELP, spec_sheet
from .flags import add_choice_flag, get_option_values
from .printing import SEPARATION_OPTIONS, declare_save_command, get_filename_prefix
from .processing import InputImage, process_images


def declare_spec_sheet(parser: ArgumentParser) -> None:
    declare_save_command(parser, "One tile, at its print size.")
    parser.add_argument("--title", default="", metavar="TEXT", help=SHEET_HELP["title"])
    add_choice_flag(parser, "paper", PAPERS, SHEET_HELP["paper"])
    parser.add_argument(
        "--palette",
        action="append",
        default=[],
        metavar="CODES",
        help=f"{SHEET_HELP['palette']} May be repeated.",
    )
    parser.add_argument(
        "--colorways",
        type=Path,
        nargs="+",
        default=[],
        metavar="FILE",
        help=SHEET_HELP["colorways"],
    )


def run_spec_sheet(options: Namespace) -> None:
    if options.output.lower().endswith(".pdf"):
        raise InputError(
            f"{options.output} is a file name. Give -o a directory, and use --filename-prefix."
        )
    colorways = [read_image(path) for path in options.colorways]

    def save_sheet(source: InputImage) -> None:
        files, report = spec_sheet(
            source.image,
            options.output,
            filename_prefix=get_filename_prefix(options, source),
            dpi=source.resolution or source.print_dpi,
            palettes=options.palette,
            colorways=colorways,
            progress=source.progress,
            **get_option_values(options, *SEPARATION_OPTIONS, "title", "paper"),
        )
        sys.stdout.writelines(f"{line}\n" for line in (*files, report))

    process_images(options, options.image, save_sheet, square_pixels=options.dpi is not None)
