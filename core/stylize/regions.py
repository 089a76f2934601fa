"""Style Region: the public function that assigns additional styles to parts of an image."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from ..base.errors import InputError
from ..base.settings import Setting, check_settings
from ..image.inputs import check_images, convert_to_bchw, get_batch_size, get_frame, validate_masks
from ..image.lazy_image import LazyImage
from ..image.readers import resize_mask

MAX_REGIONS = 12
REGION_SETTINGS = {
    "weight": Setting(
        1.0,
        0.0,
        10.0,
        "1 replaces the main style, and less blends with it. Overlapping regions blend by weight.",
    ),
}
REGION_HELP = {
    "style": "The style for this region.",
    "mask": "The area that gets this style. The default is the whole image.",
    "style_mask": "The part of the style to use. The default is the whole style.",
    "regions": "Other regions, from Style Region.",
    "snap": "Align the mask's edge with nearby image edges. Disable it for a soft transition.",
}


class Region(NamedTuple):
    style: Tensor  # Transparent where `style_mask` is 0.
    weight: float
    mask: Tensor | None
    snap: bool


def style_region(
    style: Tensor,
    *,
    weight: float = REGION_SETTINGS["weight"].default,
    mask: Tensor | None = None,
    style_mask: Tensor | None = None,
    regions: Sequence[Region] | None = None,
    snap: bool = True,
) -> tuple[Region, ...]:
    """Return `regions` with a new region appended, to pass as `regions` to either stylizer."""
    check_images("style", style)
    check_settings(REGION_SETTINGS, weight=weight)
    if (style_masks := validate_masks("style_mask", style_mask)) is not None:
        batch_size = get_batch_size(style=style, style_mask=style_masks)
        style = torch.cat(
            [
                _apply_style_mask(get_frame(style, index), get_frame(style_masks, index))
                for index in range(batch_size)
            ]
        )
    return validate_regions(
        (*validate_regions(regions), Region(style, weight, validate_masks("mask", mask), snap))
    )


def validate_regions(regions: Sequence[Region] | None) -> tuple[Region, ...]:
    if regions is None:
        return ()
    if not isinstance(regions, list | tuple) or not all(isinstance(x, Region) for x in regions):
        raise InputError(f"regions is a {type(regions).__name__}; pass the output of Style Region.")
    if len(regions) > MAX_REGIONS:
        raise InputError(f"regions has {len(regions)} items; use at most {MAX_REGIONS}.")
    return tuple(regions)


def _apply_style_mask(style: Tensor, mask: Tensor) -> Tensor:
    size = style.shape[1], style.shape[2]
    alpha = resize_mask(
        LazyImage.from_tensor(convert_to_bchw("style_mask", mask[..., None], style.device)), size
    ).materialize()
    if not alpha.any():
        raise InputError("style_mask selects nothing. Set it to 1 on the part of the style to use.")
    alpha = alpha.movedim(1, 3) * (style[..., 3:] if style.shape[3] == 4 else 1)
    return torch.cat([style[..., :3].expand(-1, -1, -1, 3), alpha], 3)
