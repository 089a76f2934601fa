"""Draw the example image of each node's help page."""

import tempfile
from functools import partial
from pathlib import Path

import pyvips
from figures import convert_to_tensor, crop_square, draw_grid, load_sample
from help_pages import HELP_DIRECTORY
from PIL import Image
from torch import Tensor

import styleloom

CELL_SIDE = 280
# Maps a node id without its "StyleLoom" prefix to images by caption.
Examples = dict[str, dict[str, Tensor]]


def draw_help_images() -> None:
    for name, images in (_create_stylizer_examples() | _create_pattern_examples()).items():
        styleloom.write_image(
            draw_grid(images, 2, CELL_SIDE), HELP_DIRECTORY / f"StyleLoom{name}.jpg"
        )


def _create_stylizer_examples() -> Examples:
    stylize = partial(styleloom.stylize, model=styleloom.load_model())
    castle, lake = (crop_square(load_sample(f"content_{name}"), 512) for name in ("castle", "lake"))
    van_gogh = load_sample("style_van_gogh_starry_night")
    morris = load_sample("style_morris_wandle")
    painterly_result = stylize(castle, van_gogh)
    photo_result = styleloom.stylize_photo(castle, lake, styleloom.load_model("cta"))
    sky_mask = (castle[..., 2] > 0.72).float()
    region_result = stylize(castle, morris, regions=styleloom.style_region(van_gogh, mask=sky_mask))
    return {
        "LoadModel": {"litestylefusion": painterly_result, "cta": photo_result},
        "SampleImage": {"content_lake": lake, "style_morris_wandle": morris},
        "LiteStylize": {
            "content": castle,
            "style": van_gogh,
            "result": painterly_result,
            "stroke_scale 2": stylize(castle, van_gogh, stroke_scale=2),
        },
        "CTAStylize": {"content": castle, "style": lake, "result": photo_result},
        "PatternMask": {
            method: styleloom.pattern_mask(castle, method=method)[..., None]
            for method in ("auto", "learned")
        },
        "StyleRegion": {"mask": sky_mask[..., None], "result": region_result},
    }


def _create_pattern_examples() -> Examples:
    motif = crop_square(load_sample("content_butterfly_motif"), 400)
    van_gogh = crop_square(load_sample("style_van_gogh_starry_night"), 400)
    tile = styleloom.make_seamless(van_gogh)
    padded_tile, padding = styleloom.repeat_pad(tile)
    unit = styleloom.wallpaper_symmetry(motif, group="p4", size=768)
    stylized_unit = styleloom.stylize(unit, van_gogh, styleloom.load_model(), repeat="straight")
    flowers = crop_square(load_sample("style_morris_wandle"), 1200)[:, 400:800, 400:800]
    reduction = styleloom.reduce_colors(flowers, colors=4, dpi=150)
    resized_tile = styleloom.resize_repeat(tile, width=10)
    start = resized_tile.shape[1] - CELL_SIDE // 2
    seam_crop = _tile_2x2(resized_tile)[:, start : start + CELL_SIDE, start : start + CELL_SIDE]
    screen = 1 - reduction.separations[3:, ..., None]
    return {
        "TilePattern": {"image": motif, "half-drop": _tile_2x2(motif, "half-drop")},
        "MakeSeamless": {"tiled before": _tile_2x2(van_gogh), "tiled after": _tile_2x2(tile)},
        "Symmetry": {"image": motif, "p4": unit},
        "KeepSymmetry": {
            "before": stylized_unit,
            "after": styleloom.keep_symmetry(stylized_unit, group="p4"),
        },
        "RepeatPad": {"tile": tile, "padded": padded_tile},
        "RepeatCrop": {"padded": padded_tile, "tile": styleloom.repeat_crop(padded_tile, padding)},
        "ResizeRepeat": {"tile": tile, "four corners meet, at 10 cm": seam_crop},
        "ReduceColors": {"image": flowers, "4 inks": reduction.image},
        "Colorway": {"image": reduction.image, "result": styleloom.colorway(reduction.image).image},
        "LoadForPrint": _create_cmyk_example(flowers),
        "SaveForPrint": {"png": reduction.image, "one of the screens": screen},
    }


def _tile_2x2(tile: Tensor, repeat: str = "straight") -> Tensor:
    return styleloom.tile_pattern(tile, repeat=repeat, columns=2, rows=2).pattern


def _create_cmyk_example(image: Tensor) -> dict[str, Tensor]:
    """Save `image` as a CMYK TIFF, and read it back without and with its ICC profile."""
    srgb = pyvips.Image.new_from_array((image[0] * 255).byte().numpy(), interpretation="srgb")
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "cmyk.tif")
        srgb.icc_transform("cmyk", input_profile="srgb").tiffsave(path)
        with Image.open(path) as file:
            unmanaged = convert_to_tensor(file.convert("RGB"))
        return {"CMYK, profile ignored": unmanaged, "Load for Print": styleloom.read_image(path)}
