"""Wallpaper Symmetry builds a unit from a motif; Keep Symmetry restores its group."""

import math

import numpy as np
from torch import Tensor

from ...base.errors import InputError
from ...base.memory import check_pixel_count
from ...base.progress import Progress, ignore_progress, scale_progress
from ...base.settings import Setting, check_settings
from ...base.units import round_pixel_count
from ...image.alpha import premultiply_alpha, unpremultiply_alpha_
from ...image.arrays import allocate_image
from ...image.inputs import check_images, convert_to_channels_last
from ...image.windows import Size
from .fundamental_domain import PaddedDomain, compute_padded_domain
from .groups import Group, get_group, make_scaling, make_translation
from .motif_fit import fit_motif
from .placed_motif import PlacedMotif
from .render import render_unit
from .seam_plan import plan_seams

MAX_AUTOMATIC_SIDE = 4096
MAX_SIDE = 32766  # OpenCV's limit.
SYMMETRY_SETTINGS = {
    "size": Setting(
        0,
        0,
        MAX_SIDE,
        "The unit's longer side in pixels. "
        f"0 keeps the motif's resolution, up to {MAX_AUTOMATIC_SIDE}.",
    ),
    "zoom": Setting(1.0, 0.25, 8.0, "Scales the motif: above 1 crops it, below 1 adds a margin."),
    "angle": Setting(0.0, -180.0, 180.0, "Rotates the motif clockwise, in degrees."),
    "shift_x": Setting(0.0, -1.0, 1.0, "Moves the motif right, by this fraction of its width."),
    "shift_y": Setting(0.0, -1.0, 1.0, "Moves the motif down, by this fraction of its height."),
}
ASPECT_TOLERANCE = 0.02


def wallpaper_symmetry(
    image: Tensor,
    *,
    group: str = "p1",
    size: int = int(SYMMETRY_SETTINGS["size"].default),
    zoom: float = SYMMETRY_SETTINGS["zoom"].default,
    angle: float = SYMMETRY_SETTINGS["angle"].default,
    shift_x: float = SYMMETRY_SETTINGS["shift_x"].default,
    shift_y: float = SYMMETRY_SETTINGS["shift_y"].default,
    progress: Progress = ignore_progress,
) -> Tensor:
    """Build straight-repeat units with the symmetries of `group` from [B,H,W,C] motifs."""
    check_images("image", image)
    check_settings(
        SYMMETRY_SETTINGS, size=size, zoom=zoom, angle=angle, shift_x=shift_x, shift_y=shift_y
    )
    symmetry = get_group(group)
    cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    rotation = np.array([(cos, -sin, 0), (sin, cos, 0), (0, 0, 1)])
    center = np.array(image.shape[2:0:-1]) / 2
    placements, native_size = [], np.zeros(2)
    for motif in _convert_to_premultiplied_array(image):
        fit = fit_motif(motif, symmetry, rotation)
        placement = (
            make_translation(*center)
            @ rotation.T
            @ make_scaling(1 / zoom, 1 / zoom)
            @ make_translation(*fit.origin - center * (1 + 2 * shift_x, 1 + 2 * shift_y))
            @ make_scaling(*fit.unit_size)
        )
        placements.append(
            (PlacedMotif(motif, placement, fit.background_color or "mirror"), fit.domain)
        )
        native_size = max(
            native_size, fit.unit_size, key=np.max
        )  # The batch uses the largest size.
    longer_side = size or min(native_size.max(), MAX_AUTOMATIC_SIDE)
    width, height = (
        2 * round_pixel_count(side / 2) for side in native_size * longer_side / native_size.max()
    )
    return _render_units(placements, symmetry, (height, width), progress).to(image.device)


def keep_symmetry(
    image: Tensor, *, group: str = "p1", progress: Progress = ignore_progress
) -> Tensor:
    """Restore the symmetries of `group` in [B,H,W,C] units whose copies were edited separately."""
    check_images("image", image)
    symmetry, (height, width) = get_group(group), image.shape[1:3]
    expected_height = width * symmetry.aspect_ratio if symmetry.aspect_ratio else height
    if abs(height - expected_height) > 2 + ASPECT_TOLERANCE * height:
        raise InputError(
            f"image is {width}x{height}, but a {group} unit that wide is "
            f"{round(expected_height)} high. Choose the group that the unit was built with."
        )
    check_pixel_count("image", len(image), height, width)
    domain = compute_padded_domain(symmetry)
    placements = [
        (PlacedMotif(unit, make_scaling(width, height), "wrap"), domain)
        for unit in _convert_to_premultiplied_array(image)
    ]
    return _render_units(placements, symmetry, (height, width), progress).to(image.device)


def _convert_to_premultiplied_array(image: Tensor) -> np.ndarray:
    height, width = image.shape[1:3]
    if max(height, width) > MAX_SIDE:
        raise InputError(f"image is {width}x{height}; scale it to at most {MAX_SIDE} px per side.")
    return premultiply_alpha(convert_to_channels_last("image", image)).permute(0, 2, 3, 1).numpy()


def _render_units(
    placements: list[tuple[PlacedMotif, PaddedDomain]], group: Group, size: Size, progress: Progress
) -> Tensor:
    batch_size = len(placements)
    check_pixel_count("size", batch_size, *size)
    units = allocate_image(batch_size, *size, placements[0][0].pixels.shape[2])
    for index, ((motif, domain), unit) in enumerate(zip(placements, units, strict=True)):
        motif = motif.downsample_for_frame(make_scaling(1 / size[1], 1 / size[0]))
        seam_plan = plan_seams(motif, group, domain, size)
        unit_progress = scale_progress(progress, index / batch_size, (index + 1) / batch_size)
        render_unit(unit.numpy(), motif, group, seam_plan, unit_progress)
    unpremultiply_alpha_(units.permute(0, 3, 1, 2))
    progress(1)
    return units
