"""Argument declarations common to several commands."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch

from ..core.base.settings import Setting
from ..core.base.units import DPI
from ..core.models.weights import SHIPPED_WEIGHTS

DEFAULT_DPI_HELP = f"the input file's DPI, or {DPI.default}"


def add_image_arguments(parser: ArgumentParser, output_help: str = "", **inputs: str) -> None:
    """Add a positional argument per entry of `inputs`, and -o. The first accepts several paths."""
    (first_name, first_help), *other_inputs = inputs.items()
    first_help += " Accepts several files and directories."
    parser.add_argument(
        first_name, type=Path, nargs="+", metavar=first_name.upper(), help=first_help
    )
    for name, help_text in other_inputs:
        parser.add_argument(name, type=Path, metavar=name.upper(), help=help_text)
    output_help = output_help or "the output image, or an output directory for PNG files"
    parser.add_argument("-o", "--output", required=True, metavar="OUT", help=output_help)


def add_file_flag(parser: ArgumentParser, name: str, help_text: str) -> None:
    parser.add_argument(f"--{name}", type=Path, metavar="FILE", help=help_text)


def add_number_flag(
    parser: ArgumentParser,
    name: str,
    default: object,
    help_text: str,
    default_help: str | None = None,
) -> None:
    parser.add_argument(
        "--" + name.replace("_", "-"),
        type=type(default),
        default=None if default_help else default,
        metavar="N",
        help=f"{help_text} (default: {default_help or default})",
    )


def add_setting_flags(
    parser: ArgumentParser, settings: dict[str, Setting], **default_helps: str
) -> None:
    """Add a flag per setting. `default_helps` describes defaults that depend on other inputs."""
    for name, setting in settings.items():
        add_number_flag(parser, name, setting.default, setting.help, default_helps.get(name))


def add_choice_flag(
    parser: ArgumentParser,
    name: str,
    options: Iterable[str],
    help_text: str,
    default: str | None = None,
) -> None:
    choices = list(options)
    default = default or choices[0]
    help_text = f"{help_text} (default: {default})"
    parser.add_argument(f"--{name}", choices=choices, default=default, help=help_text)


def add_model_flags(parser: ArgumentParser, kind: str) -> None:
    help_text = "A weights file from a training run. (default: the shipped weights)"
    parser.add_argument(
        "--model", type=Path, default=SHIPPED_WEIGHTS[kind], metavar="FILE", help=help_text
    )
    add_device_flag(parser, ("cuda", "xpu", "mps"))


def add_device_flag(parser: ArgumentParser, gpu_types: tuple[str, ...] = ("cuda",)) -> None:
    default = next((name for name in gpu_types if getattr(torch, name).is_available()), "cpu")
    help_text = f"a PyTorch device, such as cpu or cuda:1 (default: {default})"
    parser.add_argument("--device", type=_parse_device, default=default, help=help_text)


def add_run_directory_flag(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="DIRECTORY",
        help="the run directory; an existing run is resumed",
    )


def add_cache_flags(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--cache",
        type=Path,
        metavar="DIRECTORY",
        help="cache training targets, up to 2 MB per image",
    )
    add_file_flag(parser, "vgg", "VGG-16 layers for the losses; a new FILE gets the shipped ones")


def _parse_device(name: str) -> torch.device:
    try:
        probe = torch.zeros(1, device=name)
        probe.item()  # The meta device allocates tensors, but holds no values.
    except (AssertionError, ImportError, RuntimeError) as error:
        raise ArgumentTypeError(f"device {name} is not available; use cpu") from error
    return probe.device


def get_option_values(options: Namespace, *names: str) -> dict[str, Any]:
    return {name: getattr(options, name) for name in names}
