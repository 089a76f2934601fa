"""Resize Repeat: resample a tile to a physical size and keep it seamless."""

import torch
from torch import Tensor

from ..base.errors import InputError, check_choice
from ..base.memory import check_pixel_count
from ..base.settings import Setting, check_settings
from ..base.units import FRACTIONAL_DPI, MAX_LENGTH, UNITS, convert_to_pixels, round_pixel_count
from ..image.alpha import premultiply_alpha, unpremultiply_alpha_
from ..image.inputs import check_images, convert_to_bchw
from ..image.repeat import LAYOUTS, get_repeat
from ..image.resample import resize_image, resize_nearest
from ..image.windows import Size
from .seam_metric import is_seamless
from .seamless import mend_seams_

RESIZE_SETTINGS = {
    "width": Setting(32.0, 0.0, MAX_LENGTH, "The tile's new width. 0 derives it from height."),
    "height": Setting(0.0, 0.0, MAX_LENGTH, "The tile's new height. 0 keeps the aspect ratio."),
    "dpi": FRACTIONAL_DPI,
}
FITS = ("stretch", "crop")
FILTERS = ("bicubic", "nearest")
RESIZE_HELP = {
    "fit": "If width and height have other proportions than the tile: stretch distorts it; crop "
    "keeps its center, and mends the new seam of a seamless tile.",
    "filter": "bicubic is smooth. nearest adds no colors, for pixel art, and so mends no crop.",
}


def resize_repeat(
    image: Tensor,
    *,
    repeat: str = "straight",
    width: float | None = None,
    height: float = RESIZE_SETTINGS["height"].default,
    units: str = UNITS[0],
    dpi: float = FRACTIONAL_DPI.default,
    fit: str = FITS[0],
    filter: str = FILTERS[0],
) -> Tensor:
    """Resample [B,H,W,C] tiles, with the filter reading across their seams."""
    check_images("image", image)
    if width is None:
        width = 0.0 if height else RESIZE_SETTINGS["width"].default
    check_settings(RESIZE_SETTINGS, width=width, height=height, dpi=dpi)
    check_choice("fit", fit, FITS)
    check_choice("filter", filter, FILTERS)
    layout = get_repeat(repeat, LAYOUTS)
    if not width and not height:
        raise InputError("width and height are both 0. Set at least one of them.")
    pixel_height, pixel_width = (
        convert_to_pixels(length, units, dpi) for length in (height, width)
    )
    aspect_ratio = image.shape[1] / image.shape[2]
    size = (
        round_pixel_count(pixel_height or pixel_width * aspect_ratio),
        round_pixel_count(pixel_width or pixel_height / aspect_ratio),
    )
    check_pixel_count("width, height and dpi", len(image), *size)
    tile = convert_to_bchw("image", image, torch.device("cpu"))
    if fit == "crop" and width and height:
        cropped = _crop_to_proportions(tile, size)
        can_mend = cropped.shape != tile.shape and filter != "nearest"
        if can_mend and is_seamless(tile, layout) and not is_seamless(cropped, layout):
            mend_seams_(cropped, layout)
        tile = cropped
    if filter == "nearest":
        tile = resize_nearest(tile, size)
    elif tile.shape[2:] != size:
        tile = unpremultiply_alpha_(resize_image(premultiply_alpha(tile), size, layout))
    return tile.permute(0, 2, 3, 1).to(image.device)


def _crop_to_proportions(image: Tensor, size: Size) -> Tensor:
    """Return a view of the largest centered part of `image` with the proportions of `size`."""
    scale = min(side / target for side, target in zip(image.shape[2:], size, strict=True))
    height, width = (round_pixel_count(target * scale) for target in size)
    top, left = (image.shape[2] - height) // 2, (image.shape[3] - width) // 2
    return image[..., top : top + height, left : left + width]
