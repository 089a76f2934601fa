"""Draw the stylizers' figures for README.md, docs/nodes.md and docs/print-size.md."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from figures import (
    convert_to_tensor,
    crop_square,
    draw_grid,
    load_sample,
    write_figure,
    write_thumbnail,
)
from PIL import Image, ImageDraw, ImageFont
from torch import Tensor

import styleloom
from styleloom import StyleModel
from styleloom.core.color.spaces import Moments
from styleloom.core.color.transfer import match_moments

README_PAIRS = (
    ("lake", "signac_calanque"),
    ("castle", "hokusai_great_wave"),
    ("street", "van_gogh_starry_night"),
    ("butterfly_motif", "klimt_the_kiss"),
)
# The diffusion templates need the user's checkpoint, so their thumbnails show only stylization.
THUMBNAIL_PAIRS = {
    "quick_start": ("lake", "signac_calanque"),
    "generate_stylize_upscale": ("castle", "hokusai_great_wave"),
    "stylize_then_refine": ("street", "van_gogh_starry_night"),
}
PHOTO_PAIRS = (
    ("content_castle", "content_lake"),
    ("content_castle", "content_street"),
    ("content_lake", "style_monet_cliff_walk"),
)
Sweeps = dict[str, tuple[float, ...]]
PAINTERLY_SWEEPS: Sweeps = {
    "strength": (0.25, 0.6, 1.0, 2.0),
    "stroke_scale": (0.25, 1.0, 2.0, 4.0),
    "keep_color": (0.0, 0.3, 0.7, 1.0),
    "seed": (0, 1, 2, 3),
}
PHOTO_SWEEPS: Sweeps = {
    "strength": (0.25, 0.6, 1.0, 2.0),
    "keep_brightness": (0.0, 0.3, 0.7, 1.0),
    "threshold": (0.0, 0.4, 0.8, 1.0),
}


def draw_stylizers() -> None:
    model = styleloom.load_model()
    _draw_painterly_figures(model)
    _draw_painterly_thumbnails(model)
    _draw_print_detail(model)
    _draw_photo_figures(styleloom.load_model("cta"))


def _draw_painterly_figures(model: StyleModel) -> None:
    columns = []
    for names in README_PAIRS:
        inputs = torch.cat([crop_square(image, 224) for image in _load_pair(*names)], 2)
        columns.append(torch.cat([inputs, crop_square(_stylize_pair(model, *names), 448)], 1))
    write_figure("gallery", torch.cat(columns, 2))

    stylize = partial(_stylize_pair, model, "castle", "van_gogh_starry_night")
    write_figure("controls", _draw_sweeps(PAINTERLY_SWEEPS, stylize))


def _draw_painterly_thumbnails(model: StyleModel) -> None:
    for template_name, names in THUMBNAIL_PAIRS.items():
        write_thumbnail(template_name, crop_square(_stylize_pair(model, *names), 640))

    motif, style = _load_pair("butterfly_motif", "klimt_the_kiss")
    alpha = ((motif - motif[:, :1, :1]).abs().amax(3, keepdim=True) * 4 - 0.5).clamp(0, 1)
    cut_out = styleloom.stylize(torch.cat([motif, alpha], 3), style, model)
    cell_indices = torch.arange(motif.shape[1]) // 32
    checkerboard = 0.8 + 0.15 * ((cell_indices[:, None] + cell_indices) % 2)[..., None]
    write_thumbnail("cut_out", crop_square(checkerboard.lerp(cut_out[..., :3], alpha), 640))

    tile = _stylize_pair(model, "butterfly_motif", "morris_wandle", repeat="half-drop")
    pattern = styleloom.tile_pattern(tile, repeat="half-drop", columns=3, rows=2).pattern
    write_thumbnail("painted_repeat", crop_square(pattern, 640))


def _draw_print_detail(model: StyleModel) -> None:
    poster = Image.new("RGB", (4096, 4096), "#F0E8D8")
    draw = ImageDraw.Draw(poster)
    draw.ellipse((300, 300, 1300, 1300), "#C03020", "black", 14)
    text = "Lettering of 12 pixels, 0123456789"
    draw.text((1290, 1000), text, "black", ImageFont.load_default(12))
    content = convert_to_tensor(poster)
    content[:, 2048:] = crop_square(load_sample("content_lake"), 4096)[:, 1024:3072]
    # Mirrored, because the result would copy the seams of a straight repeat as strokes.
    wave = crop_square(load_sample("style_hokusai_great_wave"), 683)
    style = styleloom.tile_pattern(wave, repeat="mirror", columns=6, rows=6).pattern
    result = styleloom.stylize(content, style, model)
    crops = [image[:, 820:1180, 900:1600] for image in (content, result)]
    write_figure("print", torch.cat(crops, 2))


def _draw_photo_figures(model: StyleModel) -> None:
    stylize = partial(styleloom.stylize_photo, model=model)
    rows = []
    for names in PHOTO_PAIRS:
        pair = [load_sample(name) for name in names]
        images = *pair, _match_global_color(*pair), stylize(*pair)
        rows.append(torch.cat([crop_square(image, 400) for image in images], 2))
    write_figure("photo", torch.cat(rows, 1))

    stylize_castle = partial(stylize, *_load_pair("castle", "van_gogh_starry_night"))
    write_figure("photo_controls", _draw_sweeps(PHOTO_SWEEPS, stylize_castle))
    write_thumbnail("photo_look", crop_square(stylize(*map(load_sample, PHOTO_PAIRS[0])), 640))


def _draw_sweeps(sweeps: Sweeps, stylize: Callable[..., Tensor]) -> Tensor:
    """Return a grid with one row per setting and one column per value."""
    results = {
        f"{name} {value:g}": stylize(**{name: value})
        for name, values in sweeps.items()
        for value in values
    }
    return draw_grid(results, 4, 340)


def _load_pair(content_name: str, style_name: str) -> tuple[Tensor, Tensor]:
    return load_sample(f"content_{content_name}"), load_sample(f"style_{style_name}")


def _stylize_pair(model: StyleModel, content_name: str, style_name: str, **settings: Any) -> Tensor:
    return styleloom.stylize(*_load_pair(content_name, style_name), model, **settings)


def _match_global_color(content: Tensor, style: Tensor) -> Tensor:
    """Return `content` with the color mean and covariance of `style`."""
    content_moments = Moments.from_colors(content.reshape(-1, 3))
    style_moments = Moments.from_colors(style.reshape(-1, 3))
    matrix = match_moments(content_moments, style_moments, torch.full((3,), 1e-5))
    return (content @ matrix[:, :3].T + matrix[:, 3]).clamp(0, 1)
