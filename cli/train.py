"""The training commands."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from ..core.base.errors import InputError, StyleLoomError
from ..core.base.memory import is_out_of_memory
from ..training.distributed import get_distributed_context, join_process_group
from ..training.job import TrainingJob
from ..training.presets import CTA_PRESETS, LITE_PRESETS, OUTLINE_PRESETS
from ..training.recipe import Recipe
from .flags import (
    add_cache_flags,
    add_choice_flag,
    add_device_flag,
    add_number_flag,
    add_run_directory_flag,
)

type Presets = Mapping[str, Recipe]


def declare_lite(parser: ArgumentParser) -> None:
    _add_training_arguments(parser, LITE_PRESETS)


def run_lite(options: Namespace) -> None:
    from ..training.lite.train import train_lite  # Slow to import.

    _run_training(options, train_lite, LITE_PRESETS)


def declare_cta(parser: ArgumentParser) -> None:
    _add_training_arguments(parser, CTA_PRESETS)


def run_cta(options: Namespace) -> None:
    from ..training.cta.train import train_cta

    _run_training(options, train_cta, CTA_PRESETS)


def declare_outlines(parser: ArgumentParser) -> None:
    _add_training_arguments(
        parser,
        OUTLINE_PRESETS,
        "LABELS",
        "a directory of white contours on black, each with its image's relative path",
    )


def run_outlines(options: Namespace) -> None:
    from ..training.outlines.train import train_outlines

    _run_training(options, train_outlines, OUTLINE_PRESETS)


def _add_training_arguments(
    parser: ArgumentParser,
    presets: Presets,
    styles_metavar: str = "STYLES",
    styles_help: str = "a directory of artworks",
) -> None:
    parser.add_argument("contents", type=Path, metavar="CONTENTS", help="a directory of photos")
    parser.add_argument("styles", type=Path, metavar=styles_metavar, help=styles_help)
    add_run_directory_flag(parser)
    default_name, default_recipe = next(iter(presets.items()))
    parser.set_defaults(preset=default_name)
    if len(presets) > 1:
        add_choice_flag(parser, "preset", presets, "a set of defaults for the options below")
    for field in fields(default_recipe):
        if field.metadata:
            add_number_flag(
                parser, field.name, field.default, field.metadata["help"], str(field.default)
            )
    add_number_flag(parser, "save_every", 200, "steps between checkpoints and sample sheets")
    parser.add_argument("--start-from", type=Path, metavar="FILE", help="weights to fine-tune")
    add_cache_flags(parser)
    add_device_flag(parser)


@contextmanager
def translate_memory_errors() -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if not is_out_of_memory(error):
            raise
        raise StyleLoomError(
            "Out of memory. Use a smaller --batch, --crop or --side, or more --parts."
        ) from error


@translate_memory_errors()
def _run_training(
    options: Namespace, train_network: Callable[[TrainingJob, Any], Path], presets: Presets
) -> None:
    if options.save_every < 1:
        raise InputError(f"save_every is {options.save_every}; use 1 or more.")
    preset = presets[options.preset]
    overrides = {
        name: value
        for name, value in vars(options).items()
        if name in vars(preset) and value is not None
    }
    recipe = replace(preset, **overrides)
    directories = options.contents, options.styles, options.output
    with join_process_group(options.device) as device:
        job = TrainingJob(
            *directories, device, options.save_every, options.start_from, options.cache, options.vgg
        )
        weights_path = train_network(job, recipe)
        if get_distributed_context().is_main_process:
            sys.stdout.write(f"{weights_path}\n")
