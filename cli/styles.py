"""Style files, and the flags that pool several of them as one style."""

import math
from argparse import ArgumentParser, Namespace
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

from ..core.base.errors import InputError
from ..core.files.image_reader import read_image
from ..core.image.alpha import premultiply_alpha, unpremultiply_alpha_
from ..core.image.resample import resize_image
from ..core.stylize.settings import STYLE_BATCHES
from .flags import add_choice_flag
from .listing import list_image_paths

MAX_CROP_SIDE = 1536
MAX_CROPS_PER_FILE = 4
MAX_OMITTED_LENGTH = 0.2  # In short sides. A smaller remainder gets no crop of its own.


def add_style_batch_flags(parser: ArgumentParser) -> None:
    help_text = "pooled uses every style file as one style; STYLE may then be a directory."
    add_choice_flag(parser, "style-batch", STYLE_BATCHES, help_text)
    parser.add_argument(
        "--add-style",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="Another style file or directory for --style-batch pooled. Repeat it for each.",
    )


def list_style_paths(options: Namespace) -> list[Path]:
    paths = list_image_paths([options.style, *options.add_style])
    if len(paths) > 1 and options.style_batch != "pooled":
        raise InputError(
            f"There are {len(paths)} style files. Pass one, or add --style-batch pooled."
        )
    return paths


def read_styles(paths: list[Path]) -> Tensor:
    """Return one [N,H,W,C] batch.

    Stroke size is relative to a style's short side. Files of different shapes therefore become
    square crops of that side, which neither distorts nor rescales their strokes.
    """
    if len(paths) == 1:
        return read_image(paths[0])
    crops = [crop for path in paths for crop in _split_into_squares(read_image(path))]
    side, channel_count = (max(crop.shape[axis] for crop in crops) for axis in (2, 1))
    crops = [F.pad(x, (0, 0, 0, 0, 0, channel_count - x.shape[1]), value=1) for x in crops]
    return torch.cat([_resize_square(crop, side) for crop in crops]).movedim(1, 3)


def _split_into_squares(image: Tensor) -> list[Tensor]:
    """Cover a [1,H,W,C] `image` with evenly spaced [1,C,side,side] crops."""
    image = image.movedim(3, 1)
    side, length = sorted(image.shape[2:])
    axis = 2 if image.shape[2] == length else 3
    count = min(MAX_CROPS_PER_FILE, math.ceil(length / side - MAX_OMITTED_LENGTH))
    positions = [index / (count - 1) for index in range(count)] if count > 1 else [0.5]
    crops = (image.narrow(axis, round(x * (length - side)), side) for x in positions)
    return [_resize_square(crop, min(side, MAX_CROP_SIDE)) for crop in crops]


def _resize_square(image: Tensor, side: int) -> Tensor:
    if image.shape[2] == side:
        return image
    return unpremultiply_alpha_(resize_image(premultiply_alpha(image), (side, side)))
