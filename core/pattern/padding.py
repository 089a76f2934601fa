"""Repeat Pad and Repeat Crop: keep a tile seamless through a node that does not support repeats."""

from dataclasses import dataclass, field

from torch import Tensor

from ..base.errors import InputError
from ..base.memory import check_pixel_count
from ..base.settings import Setting, check_settings
from ..base.units import round_pixel_count
from ..image.arrays import allocate_image
from ..image.inputs import check_images, convert_to_channels_last
from ..image.repeat import LAYOUTS, Repeat, get_repeat
from .padding_check import check_padded_image, create_thumbnails
from .seam_blend import blend_margin_
from .tile import render_pattern
from .value_range import restore_clamped_

PAD_SETTINGS = {
    "margin": Setting(
        64, 8, 4096, "Pixels of the pattern to add at each edge. Use 128 or more for diffusion."
    ),
}
# ComfyUI's VAEs and diffusion models crop an image whose sides are not multiples of this.
SIZE_MULTIPLE = 64


@dataclass(frozen=True)
class Padding:
    """The position of a tile within its padded image."""

    size: tuple[int, int]
    repeat: Repeat
    margin: int
    thumbnails: Tensor = field(compare=False, repr=False)  # Of the padded images.

    @classmethod
    def from_tile(cls, image: Tensor, repeat: str, margin: int) -> "Padding":
        return repeat_pad(image, repeat=repeat, margin=margin)[1]


def repeat_pad(
    image: Tensor, *, repeat: str = "straight", margin: int = int(PAD_SETTINGS["margin"].default)
) -> tuple[Tensor, Padding]:
    """Pad [B,H,W,C] tiles with their pattern. Also return the `Padding` for `repeat_crop`."""
    check_images("image", image)
    check_settings(PAD_SETTINGS, margin=margin)
    size, layout = (image.shape[1], image.shape[2]), get_repeat(repeat, LAYOUTS)
    rows, columns = (_compute_padded_range(side, margin) for side in size)
    check_pixel_count("margin", len(image), len(rows), len(columns))
    padded = render_pattern(
        restore_clamped_(convert_to_channels_last("image", image), image), layout, rows, columns
    )
    thumbnails = create_thumbnails(padded.permute(0, 3, 1, 2))
    return padded.to(image.device), Padding(size, layout, margin, thumbnails)


def repeat_crop(image: Tensor, padding: Padding) -> Tensor:
    """Crop a seamless tile from a padded image that has since been edited or rescaled.

    The band after each seam occurs twice: in the tile, and in the margin beyond the opposite edge.
    Editing makes the two differ, so the margin's copy is blended into the tile.
    """
    if not isinstance(padding, Padding):
        raise InputError(f"padding is a {type(padding).__name__}; pass the one from Repeat Pad.")
    check_images("image", image)
    check_pixel_count("image", *image.shape[:3])
    images = convert_to_channels_last("image", image)
    rows, columns = (_compute_padded_range(side, padding.margin) for side in padding.size)
    (top, height), (left, width) = (
        _locate_tile(padding.margin, side, len(span), scaled_side)
        for side, span, scaled_side in zip(
            padding.size, (rows, columns), image.shape[1:3], strict=True
        )
    )
    tile_window = range(top, top + height), range(left, left + width)
    check_padded_image(
        images, (len(rows), len(columns)), tile_window, padding.repeat, padding.thumbnails
    )
    tiles_with_margins = images[:, :, top:, left:]
    for extended_tile in tiles_with_margins.split(1):
        tile_seams = padding.repeat.get_seam_views(extended_tile[..., :height, :width])
        extended_seams = padding.repeat.get_seam_views(extended_tile)
        for (view, seam_repeat), (strip, _) in zip(tile_seams, extended_seams, strict=True):
            # The first seam is also blended within the margin, which the second seam reads.
            row_count = view.shape[2] if seam_repeat.wraps_y else strip.shape[2]
            blend_margin_(strip[:, :, :row_count], view.shape[3], seam_repeat)
    original = image[:, top : top + height, left : left + width]
    tiles = restore_clamped_(tiles_with_margins[..., :height, :width], original).permute(0, 2, 3, 1)
    return allocate_image(*tiles.shape).copy_(tiles).to(image.device)


def _compute_padded_range(side: int, margin: int) -> range:
    """Return the pattern coordinates that the padded image covers along one axis."""
    return range(-margin, side + margin + -(side + 2 * margin) % SIZE_MULTIPLE)


def _locate_tile(margin: int, side: int, padded_side: int, scaled_side: int) -> tuple[int, int]:
    """Return the tile's start and length on one axis. Blending absorbs the rounding error."""
    length = round_pixel_count(side * scaled_side / padded_side)
    return min(round(margin * scaled_side / padded_side), scaled_side - length), length
