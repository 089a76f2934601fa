"""Preserve values outside 0..1, such as an EXR's, in the pixels that are not stylized."""

import torch
from torch import Tensor

from ..image.lazy_image import LazyImage
from ..image.resample import PIXELS_PER_READ


def restore_out_of_range_(result: Tensor, content: Tensor, mask: LazyImage | None) -> None:
    """Turn `result`, a blend of the clamped `content`, into the same blend of `content` itself.

    Both are [H,W,C]. `mask` is the stylized fraction of each pixel, or None if that is 0.
    """
    if mask is None:
        result.copy_(content)
        return
    for rows, _, pixels in mask.iterate_windows(PIXELS_PER_READ):
        target, fraction = result[rows.start : rows.stop], pixels[0, 0, ..., None].to(result)
        original = content[rows.start : rows.stop].to(result)
        blended = target + (1 - fraction) * (original - original.clamp(0, 1))
        target.copy_(torch.where(fraction == 0, original, blended))
