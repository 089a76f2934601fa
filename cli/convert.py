"""The command that converts a training checkpoint to a weights file."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..training.conversion import convert_checkpoint


def declare_convert(parser: ArgumentParser) -> None:
    parser.add_argument(
        "checkpoint", type=Path, metavar="RUN", help="a run's directory, or its checkpoint file"
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="FILE",
        help="the new weights file (default: beside the checkpoint, named after the run)",
    )


def run_convert(options: Namespace) -> None:
    sys.stdout.write(f"{convert_checkpoint(options.checkpoint, options.output)}\n")
