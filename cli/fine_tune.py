"""The command that fine-tunes the shipped weights on the user's styles."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

from ..core.base.paths import PACKAGE_DIRECTORY, SAMPLES_DIRECTORY
from ..core.models.specs import LITE_KIND
from ..core.models.weights import SHIPPED_WEIGHTS
from ..training.fine_tune import fine_tune_weights
from ..training.job import TrainingJob
from ..training.recipe import LiteRecipe
from .flags import add_device_flag, add_number_flag
from .train import translate_memory_errors

DEFAULT_STEPS, LEARNING_RATE, SAVE_EVERY = 900, 1e-3, 100


def declare_fine_tune(parser: ArgumentParser) -> None:
    parser.add_argument("styles", type=Path, metavar="STYLES", help="a directory of artworks")
    parser.add_argument(
        "--comfy",
        type=Path,
        default=PACKAGE_DIRECTORY.parents[1]
        if PACKAGE_DIRECTORY.parent.name == "custom_nodes"
        else None,
        metavar="DIRECTORY",
        help="the ComfyUI to install the weights in (default: the one that contains this pack)",
    )
    parser.add_argument(
        "--contents",
        type=Path,
        default=SAMPLES_DIRECTORY,
        metavar="DIRECTORY",
        help="images similar to those that you will stylize (default: the samples)",
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="DIRECTORY",
        help="names the weights file; an existing run is resumed (default: runs/<name of STYLES>)",
    )
    add_number_flag(parser, "steps", DEFAULT_STEPS, "optimizer steps")
    add_device_flag(parser)


@translate_memory_errors()
def run_fine_tune(options: Namespace) -> None:
    recipe = LiteRecipe(steps=options.steps, learning_rate=LEARNING_RATE)
    output_directory = options.output or Path("runs", options.styles.resolve().name)
    directories = options.contents, options.styles, output_directory
    with TemporaryDirectory() as cache_directory:
        job = TrainingJob(
            *directories,
            options.device,
            SAVE_EVERY,
            SHIPPED_WEIGHTS[LITE_KIND],
            Path(cache_directory),
        )
        sys.stdout.write(f"{fine_tune_weights(job, recipe, options.comfy)}\n")
