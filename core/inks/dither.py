"""Dither an image to a set of inks, with a minimum dot size."""

import math

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from ..base.progress import Progress
from ..image.alpha import fill_transparent
from ..image.arrays import convert_to_array, downsample_area
from ..image.repeat import Repeat, read_pattern_window
from ..image.windows import expand_range, split_into_bands
from .codes import CHANNEL_SHIFTS, unpack_bytes

# Dots read from the adjacent tiles, so that error diffusion reaches a steady state at the seam.
WARMUP_MARGIN = 32
DOTS_PER_BAND = 2**20


def dither_image(
    image: Tensor, inks: np.ndarray, dot_size: float, repeat: Repeat, progress: Progress
) -> np.ndarray:
    """Return [H,W] ink indices for a [1,C,H,W] `image`, by Floyd-Steinberg error diffusion.

    Error is diffused in gamma-encoded sRGB, which compensates for dot gain better than linear RGB.
    """
    size = image.shape[2:]
    color = fill_transparent(image[:, :3], image[:, 3:] if image.shape[1] == 4 else None)
    row_count, column_count = (max(1, side // max(1, math.ceil(dot_size))) for side in size)
    dots = (
        downsample_area(color, (row_count, column_count))
        .mul(255)
        .round_()
        .to(torch.uint8)
        .expand(-1, 3, -1, -1)
    )
    layout, labels = repeat.round_to_pixels(row_count, column_count), []
    for band in split_into_bands((range(row_count), range(column_count)), DOTS_PER_BAND):
        window = read_pattern_window(
            dots,
            layout,
            expand_range(band, WARMUP_MARGIN),
            expand_range(range(column_count), WARMUP_MARGIN),
        )
        labels.append(
            _diffuse_error(convert_to_array(window), inks)[
                WARMUP_MARGIN:-WARMUP_MARGIN, WARMUP_MARGIN:-WARMUP_MARGIN
            ]
        )
        progress(band.stop / row_count)
    row_indices, column_indices = (
        np.arange(side) * dot_count // side
        for side, dot_count in zip(size, (row_count, column_count), strict=True)
    )
    return np.concatenate(labels).take(column_indices, 1).take(row_indices, 0)


def _diffuse_error(dots: np.ndarray, inks: np.ndarray) -> np.ndarray:
    """Return [H,W] ink indices for [H,W,3] bytes. A dot that equals an ink gets that ink."""
    palette = Image.new("P", (1, 1))
    palette.putpalette(unpack_bytes(inks).tobytes())
    labels = np.array(Image.fromarray(dots).quantize(palette=palette))
    # Pillow matches colors at 6 bits per channel, and diffuses error into flat areas.
    colors = dots @ (1 << CHANNEL_SHIFTS)
    for index, ink in enumerate(inks):
        labels[colors == ink] = index
    return labels
