"""Material Maps: estimate the height, normal, roughness and occlusion maps of a tile."""

from typing import NamedTuple

import torch
from torch import Tensor

from ..base.errors import InputError, check_choice
from ..base.memory import check_pixel_count
from ..base.progress import Progress, ignore_progress, scale_progress
from ..base.settings import Setting, check_settings
from ..color.spaces import compute_luma
from ..image.alpha import premultiply_alpha, unpremultiply_alpha_
from ..image.arrays import PIXELS_PER_BAND, allocate_image, downsample_area
from ..image.inputs import check_images, convert_to_channels_last, get_batch_size, get_frame
from ..image.lazy_image import LazyImage
from ..image.repeat import LAYOUTS, get_repeat
from ..image.resample import TRIANGLE, resample_lazily, resize_image
from ..image.windows import Size, limit_size
from .height import estimate_height, estimate_occlusion, estimate_roughness
from .normals import NORMAL_FORMATS, compute_normals
from .preview import render_preview

MATERIAL_SETTINGS = {
    "depth": Setting(
        0.03, 0.0, 0.5, "The relief from black to white height, as a fraction of the tile's side."
    ),
    "feature_size": Setting(
        0.25, 0.01, 1.0, "The largest bump to estimate, as a fraction of the tile's side."
    ),
    "detail": Setting(0.5, 0.0, 1.0, "0 estimates smooth, rounded shapes; 1 keeps all the grain."),
    "roughness": Setting(0.7, 0.0, 1.0, "The mean roughness: 0 is polished, and 1 is matte."),
    "occlusion": Setting(0.5, 0.0, 1.0, "How much cavities are darkened in the occlusion map."),
}
MATERIAL_HELP = {
    "image": "The color tile. Equalize its lighting and make it seamless first.",
    "normal_format": "opengl (green is up) for Blender, Godot, Unity and glTF; directx for Unreal.",
    "invert_height": "Treat dark as high, as for bricks with light mortar.",
    "height_map": "A height map to use instead of the estimate. White is high.",
}
# Roughness and occlusion are smooth, so they are computed at this size at most, as is the preview.
MAX_WORKING_PIXELS = 1024**2
MAX_ASPECT_RATIO_ERROR = 0.02
RESULT_CHANNELS_PER_RGB = 3  # The maps and their working copies, in RGB images.


class Material(NamedTuple):
    """[B,H,W,C] linear data maps in 0..1, and an sRGB preview."""

    height: Tensor  # One channel, as are roughness and occlusion.
    normal: Tensor
    roughness: Tensor
    occlusion: Tensor
    preview: Tensor  # Lit and tiled 2x2, with the image's alpha.


def material_maps(
    image: Tensor,
    *,
    repeat: str = "straight",
    depth: float = MATERIAL_SETTINGS["depth"].default,
    feature_size: float = MATERIAL_SETTINGS["feature_size"].default,
    detail: float = MATERIAL_SETTINGS["detail"].default,
    roughness: float = MATERIAL_SETTINGS["roughness"].default,
    occlusion: float = MATERIAL_SETTINGS["occlusion"].default,
    normal_format: str = NORMAL_FORMATS[0],
    invert_height: bool = False,
    height_map: Tensor | None = None,
    progress: Progress = ignore_progress,
) -> Material:
    """Estimate the maps of [B,H,W,C] tiles, at their size and seamless in `repeat`."""
    check_images("image", image)
    check_settings(
        MATERIAL_SETTINGS,
        depth=depth,
        feature_size=feature_size,
        detail=detail,
        roughness=roughness,
        occlusion=occlusion,
    )
    check_choice("normal_format", normal_format, NORMAL_FORMATS)
    layout, size = get_repeat(repeat, LAYOUTS), (image.shape[1], image.shape[2])
    if height_map is not None:
        _check_height_map(height_map, size)
    count = get_batch_size(image=image, height_map=height_map)
    check_pixel_count("image", RESULT_CHANNELS_PER_RGB * count, *size)
    heights, normals, roughnesses, occlusions = (
        allocate_image(count, *size, channel_count) for channel_count in (1, 3, 1, 1)
    )
    working_size, previews = limit_size(size, MAX_WORKING_PIXELS), []
    for index in range(count):
        tile_progress = scale_progress(progress, index / count, (index + 1) / count)
        tile_progress(0)
        color = _read_premultiplied("image", image, index)
        luma = _compute_filled_luma(color)
        color = unpremultiply_alpha_(downsample_area(color, working_size))
        tile_progress(0.15)
        if height_map is None:
            height = estimate_height(luma, layout, feature_size, detail)
        else:
            height = _compute_filled_luma(_read_premultiplied("height_map", height_map, index))
            height = resize_image(height, size, layout).clamp_(0, 1)
        if invert_height:
            height.neg_().add_(1)
        heights[index, ..., 0] = height[0, 0]
        normal_progress = scale_progress(tile_progress, 0.4, 0.65)
        compute_normals(height, layout, depth, normal_format, normal_progress, normals[index, None])

        luma, height = (downsample_area(x, working_size) for x in (luma, height))
        smooth_maps = (
            estimate_roughness(luma, height, layout, roughness),
            estimate_occlusion(height, layout, depth, occlusion),
        )
        for results, smooth_map in zip((roughnesses, occlusions), smooth_maps, strict=True):
            full_map = resample_lazily(LazyImage.from_tensor(smooth_map, layout), size, TRIANGLE)
            for rows, _, pixels in full_map.iterate_windows(8 * PIXELS_PER_BAND):
                results[index, rows.start : rows.stop, :, 0] = pixels[0, 0].clamp(0, 1)
        tile_progress(0.85)
        normal = compute_normals(height, layout, depth).movedim(3, 1)
        previews.append(render_preview(color, normal, *smooth_maps, layout))
    progress(1)
    maps = heights, normals, roughnesses, occlusions, torch.cat(previews)
    return Material(*(x.to(image.device) for x in maps))


def _check_height_map(height_map: Tensor, size: Size) -> None:
    check_images("height_map", height_map)
    height, width = height_map.shape[1:3]
    if abs(height * size[1] / (width * size[0]) - 1) > MAX_ASPECT_RATIO_ERROR:
        raise InputError(
            f"height_map is {width} x {height} px and image is {size[1]} x {size[0]} px, so they "
            "do not align. Give both the same proportions."
        )


def _read_premultiplied(name: str, images: Tensor, index: int) -> Tensor:
    return premultiply_alpha(convert_to_channels_last(name, get_frame(images, index)))


def _compute_filled_luma(premultiplied: Tensor) -> Tensor:
    """Return the [1,1,H,W] luma. Transparent pixels take the mean, so an outline is no cliff."""
    if premultiplied.shape[1] == 1:
        return premultiplied
    luma = compute_luma(premultiplied[:, :3]).contiguous()
    if premultiplied.shape[1] == 4:
        alpha = premultiplied[:, 3:]
        luma.add_(1 - alpha, alpha=float(luma.sum() / alpha.sum().clamp_min(1e-6)))
    return luma
