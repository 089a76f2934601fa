"""Derive a look from an image and a graded copy of it."""

import math
from functools import partial

import torch
from torch import Tensor

from ..base.errors import InputError
from ..color.lut import Lut, create_identity_table
from ..image.inputs import check_images, convert_to_channels_last, get_batch_size, validate_masks
from .look import Look, expand_gray
from .regression import fit_lut

SAMPLE_COUNT = 2**14
# The R3 low-discrepancy sequence, over frames, rows and columns. It aliases with no pattern.
SEQUENCE_STEPS = (0.5497004779019703, 0.8191725133961645, 0.6710436067037893)
MIN_MASK_FRACTION = 0.5  # Of the mask's maximum. Dividing by less would amplify noise.


def fit_look(
    content: Tensor, graded: Tensor, *, mask: Tensor | None = None, invert_mask: bool = False
) -> Look:
    """Return the one look that best turns [B,H,W,C] `content` into the aligned `graded`.

    `mask` is the opacity with which the grade was applied. This call only samples pixels; the
    look is fitted on first use, and keeps no reference to the images.
    """
    check_images("content", content)
    check_images("graded", graded)
    _check_aspect_ratio(content, graded)
    mask = validate_masks("mask", mask)
    get_batch_size(content=content, graded=graded, mask=mask)
    inputs, outputs = _sample_pixels("content", content), _sample_pixels("graded", graded)
    opacity = torch.ones(SAMPLE_COUNT, 1)
    if mask is not None:
        opacity = _sample_pixels("mask", mask[..., None])[:, :1]
        opacity = 1 - opacity if invert_mask else opacity
    return Look(partial(_fit_samples, inputs, outputs, opacity))


def _check_aspect_ratio(content: Tensor, graded: Tensor) -> None:
    """Reject images that cannot be aligned, allowing for sizes rounded to a multiple of 8."""
    (height, width), (graded_height, graded_width) = content.shape[1:3], graded.shape[1:3]
    tolerance = 0.02 + 8 / min(height, width, graded_height, graded_width)
    if abs(math.log(height * graded_width / (width * graded_height))) > tolerance:
        raise InputError(
            f"content is {width}x{height} and graded is {graded_width}x{graded_height}, so "
            "their aspect ratios differ. Use two versions of one image, with the same crop."
        )


def _sample_pixels(name: str, images: Tensor) -> Tensor:
    """Return [SAMPLE_COUNT,3 or 4] pixels, from the same relative positions at any size."""
    ranks = torch.arange(SAMPLE_COUNT, dtype=torch.float64)
    indices = tuple(
        (ranks * step).frac_().mul_(length).long().to(images.device)
        for step, length in zip(SEQUENCE_STEPS, images.shape, strict=False)
    )
    samples = expand_gray(images[indices][None, None])
    return convert_to_channels_last(name, samples)[0, :, 0].T


def _fit_samples(inputs: Tensor, outputs: Tensor, opacity: Tensor) -> tuple[Lut]:
    alpha = inputs[:, 3:].prod(1) * outputs[:, 3:].prod(1)
    weights = alpha * opacity[:, 0] * (opacity[:, 0] >= MIN_MASK_FRACTION * opacity.max())
    if not weights.any():
        return (Lut(create_identity_table(2)),)
    colors = inputs[:, :3]
    unblended = colors + (outputs[:, :3] - colors) / opacity.clamp_min(1e-3)
    # Not clamped: programs would interpolate the resulting kinks differently.
    return (fit_lut(colors, unblended, weights, colors),)
