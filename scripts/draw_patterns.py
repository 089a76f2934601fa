"""Draw the figures of docs/patterns.md and docs/printing.md, and their templates' thumbnails."""

from functools import partial

import torch
from figures import crop_square, draw_grid, load_sample, write_figure, write_thumbnail
from torch import Tensor

import styleloom
from styleloom.core.image.repeat import LAYOUTS
from styleloom.core.pattern.symmetry.groups import GROUPS


def draw_patterns() -> None:
    _draw_layouts()
    _draw_wallpaper_groups()
    _draw_seamless_tiles()
    _draw_inks()
    _draw_thumbnails()


def _draw_layouts() -> None:
    tile = crop_square(load_sample("content_butterfly_motif"), 120)
    images = {}
    for layout in LAYOUTS:
        pattern = styleloom.tile_pattern(tile, repeat=layout, columns=4, rows=4).pattern
        images[layout] = canvas = torch.full((1, 480, 480, 3), 0.8)
        canvas[:, : pattern.shape[1], : pattern.shape[2]] = pattern
    write_figure("layouts", draw_grid(images, 4, 300))


def _draw_wallpaper_groups() -> None:
    motif = crop_square(load_sample("style_hokusai_great_wave"), 240)
    patterns = {
        group: _fill_square(styleloom.wallpaper_symmetry(motif, group=group)) for group in GROUPS
    }
    write_figure("groups", draw_grid({"the motif": motif} | patterns, 6, 260))


def _draw_seamless_tiles() -> None:
    image = crop_square(load_sample("style_van_gogh_starry_night"), 360)
    patterns = {
        layout: _fill_square(styleloom.make_seamless(image, repeat=layout), layout)
        for layout in ("straight", "half-brick")
    }
    write_figure("seamless", draw_grid({"before": _fill_square(image)} | patterns, 3, 480))


def _draw_inks() -> None:
    flowers = crop_square(load_sample("style_morris_wandle"), 1200)[:, 300:900, 300:900]
    palette_image = load_sample("style_hokusai_great_wave")
    reduction = styleloom.reduce_colors(flowers, colors=4, dpi=150)
    swatches = torch.ones(1, 720, 720, 3)
    swatches[:, : reduction.swatches.shape[1]] = reduction.swatches
    images = {
        "image": flowers,
        "4 inks": reduction.image,
        "swatches": swatches,
        "separation 4": reduction.separations[3:, ..., None],
        "dither": styleloom.reduce_colors(flowers, colors=4, dpi=100, dither=True).image,
        "Colorway": styleloom.colorway(reduction.image).image,
        "rotate 2": styleloom.colorway(reduction.image, rotate=2).image,
        "from the Great Wave": styleloom.colorway(reduction.image, picture=palette_image).image,
    }
    write_figure("inks", draw_grid(images, 4, 300))


def _draw_thumbnails() -> None:
    stylize = partial(styleloom.stylize, model=styleloom.load_model())
    tile = styleloom.make_seamless(load_sample("style_hokusai_great_wave"), repeat="half-drop")
    tile = stylize(tile, load_sample("style_morris_wandle"), repeat="half-drop")
    tile = styleloom.reduce_colors(tile, colors=6, repeat="half-drop").image
    fabric = styleloom.tile_pattern(tile, repeat="half-drop", columns=2, rows=2).pattern
    write_thumbnail("fabric_repeat", crop_square(fabric, 640))

    motif = load_sample("content_butterfly_motif")
    unit = styleloom.wallpaper_symmetry(motif, group="p6", size=1792)
    unit = stylize(unit, load_sample("style_signac_calanque"), repeat="straight", stroke_scale=0.5)
    wallpaper = styleloom.tile_pattern(styleloom.keep_symmetry(unit, group="p6"), rows=1).pattern
    write_thumbnail("wallpaper_symmetry", crop_square(wallpaper, 640))


def _fill_square(tile: Tensor, repeat: str = "straight") -> Tensor:
    return styleloom.tile_pattern(tile, repeat=repeat, width=720, height=720, units="px").pattern
