"""Make Seamless: crop to whole periods, or cover each seam with a matching strip of the image."""

from fractions import Fraction

import torch
from torch import Tensor

from ..base.errors import check_choice
from ..base.memory import check_pixel_count
from ..base.progress import Progress, ignore_progress, scale_progress
from ..base.settings import Setting, check_settings
from ..image.alpha import premultiply_alpha, unpremultiply_alpha_
from ..image.filters import apply_gaussian_blur
from ..image.inputs import check_images, convert_to_channels_last
from ..image.repeat import LAYOUTS, Repeat, get_repeat, shift_down
from ..image.resample import downsample_batch, resize_image
from ..image.windows import Size
from .patch_search import find_patch
from .period import crop_to_periods
from .seam_blend import apply_band_change_, blend_across_seam, blend_margin_
from .seam_metric import has_visible_seam
from .value_range import restore_clamped_

SEAMLESS_SETTINGS = {
    "band": Setting(
        0.22,
        0.02,
        0.45,
        "The fraction of the image, at each edge, that may change. Wider blends more smoothly.",
    ),
}
PERIOD_MODES = ("crop", "keep-size", "off")
BATCH_MODES = ("separate", "set")
SEAMLESS_HELP = {
    "period": "For an image that already repeats, such as bricks or a weave. crop keeps whole "
    "periods; keep-size also scales them to the input's size; off treats it like any image.",
    "batch": "separate treats each image on its own. set gives all the same crop and patches, "
    "which keeps the maps of one material aligned.",
}
SHADING_ROW_COUNT = 16


def make_seamless(
    image: Tensor,
    *,
    repeat: str = "straight",
    band: float = SEAMLESS_SETTINGS["band"].default,
    period: str = PERIOD_MODES[0],
    batch: str = BATCH_MODES[0],
    progress: Progress = ignore_progress,
) -> Tensor:
    """Return [B,H,W,C] images, modified near their edges so that they tile seamlessly.

    An image that already repeats is first cropped to whole periods. If the crops in a batch
    differ in size, they are scaled to the input's size.
    """
    check_images("image", image)
    check_settings(SEAMLESS_SETTINGS, band=band)
    check_choice("period", period, PERIOD_MODES)
    check_choice("batch", batch, BATCH_MODES)
    layout = get_repeat(repeat, LAYOUTS)
    check_pixel_count("image", *image.shape[:3])
    images = convert_to_channels_last("image", image)
    groups = images.split(len(images) if batch == "set" else 1)
    tiles = []
    for index, group in enumerate(groups):
        group_progress = scale_progress(progress, index / len(groups), (index + 1) / len(groups))
        group_progress(0)
        source, size = (group, None) if period == "off" else crop_to_periods(group, layout)
        tiles.append(mend_seams_(source, layout, band, size, group_progress))
    input_size = image.shape[1], image.shape[2]
    sizes = {tile.shape[2:] for tile in tiles}
    if period == "crop" and len(sizes) == 1 and input_size not in sizes:
        images = torch.cat(tiles).contiguous(memory_format=torch.channels_last)
    else:
        for group, tile in zip(groups, tiles, strict=True):
            if tile.shape != group.shape:
                resized = resize_image(premultiply_alpha(tile), input_size, layout)
                group.copy_(unpremultiply_alpha_(resized))
    progress(1)
    original = image[:, : images.shape[2], : images.shape[3]]
    return restore_clamped_(images, original).permute(0, 2, 3, 1).to(image.device)


def mend_seams_(
    images: Tensor,
    repeat: Repeat,
    band: float = SEAMLESS_SETTINGS["band"].default,
    size: Size | None = None,
    progress: Progress = ignore_progress,
) -> Tensor:
    """Make [B,C,H,W] `images` seamless with one plan, and return the view that holds the tiles.

    `size` is that of a crop to whole periods, whose seams are joined to the pixels beyond it.
    """
    tiles = images[..., : size[0], : size[1]] if size else images
    seams = zip(repeat.get_seam_views(tiles), repeat.get_seam_views(images), strict=True)
    for index, ((view, seam_repeat), (extended, _)) in enumerate(seams):
        progress((index + 1) / 3)
        width = view.shape[3]
        radius = min(width // 2, max(2, round(band * width)))
        # The first seam is also mended beyond the crop, where the second seam reads.
        extended = extended[:, :, : view.shape[2]] if seam_repeat.wraps_y else extended
        if extended.shape[3] > width:
            _level_shading_(extended, width, radius, seam_repeat)
            blend_margin_(extended[..., : width + radius], width, seam_repeat)
        elif radius and has_visible_seam(extended, seam_repeat):
            _cover_seam_(extended, radius, seam_repeat)
    return tiles


def _level_shading_(images: Tensor, width: int, radius: int, seam_repeat: Repeat) -> None:
    """Spread the lighting difference between two periods over `radius` columns at each edge.

    The columns from `width` on repeat the first ones, but may be too few to blend it out.
    """
    height, column_count = images.shape[2], min(images.shape[3] - width, radius)
    drop, band_repeat = seam_repeat.drop * height, Repeat(seam_repeat.wraps_y, wraps_x=False)
    margin, start = (premultiply_alpha(images[..., x : x + column_count]) for x in (width, 0))
    difference = (margin - shift_down(start, drop)).mean(3, keepdim=True)
    coarse = downsample_batch(difference, (min(height, SHADING_ROW_COUNT), 1))
    step = resize_image(apply_gaussian_blur(coarse, 1.0, band_repeat), (height, 1), band_repeat)
    step[:, 3:] = 0
    # Each side of the seam takes half of the step.
    ramp = (torch.linspace(0, torch.pi, radius).cos() + 1) / 4
    apply_band_change_(images[..., :radius], shift_down(step, -drop) * ramp)
    end_ramp = torch.cat([ramp.flip(0), ramp[:1].expand(images.shape[3] - width)])
    apply_band_change_(images[..., width - radius :], -step * end_ramp)


def _cover_seam_(tile: Tensor, radius: int, seam_repeat: Repeat) -> None:
    source = premultiply_alpha(tile)
    center, shift = find_patch(source, radius, seam_repeat)
    left_patch = shift_down(source[..., center - radius : center], Fraction(shift))
    right_patch = shift_down(
        source[..., center : center + radius], shift - seam_repeat.drop * tile.shape[2]
    )
    right_change = blend_across_seam(
        left_patch.sub_(source[..., -radius:]).flip(3), seam_repeat.wraps_y
    ).flip(3)
    left_change = blend_across_seam(right_patch.sub_(source[..., :radius]), seam_repeat.wraps_y)
    apply_band_change_(tile[..., -radius:], right_change)
    apply_band_change_(tile[..., :radius], left_change)
