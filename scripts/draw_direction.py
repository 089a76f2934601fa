"""Draw the figures of docs/art-direction.md and the thumbnails of its templates."""

from collections.abc import Callable
from functools import partial

import numpy as np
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

Stylize = Callable[..., Tensor]


def draw_art_direction() -> None:
    stylize = partial(styleloom.stylize, model=styleloom.load_model())
    castle = crop_square(load_sample("content_castle"), 512)
    _draw_outline_strengths(stylize)
    _draw_learned_outlines(stylize, castle)
    _draw_regions(stylize, castle)
    _draw_video(stylize)


def _draw_outline_strengths(stylize: Stylize) -> None:
    motif = _add_lettering(crop_square(load_sample("content_butterfly_motif"), 512))
    style = load_sample("style_morris_wandle")
    results = {
        f"outline_strength {value:g}": stylize(motif, style, outline_strength=value)
        for value in (0, 0.5, 1)
    }
    write_figure("outlines", draw_grid(results, 3, 512))


def _draw_learned_outlines(stylize: Stylize, castle: Tensor) -> None:
    contents = {"castle": castle, "lake": crop_square(load_sample("content_lake"), 512)}
    images: dict[str, Tensor] = {}
    for name, content in contents.items():
        learned_mask = styleloom.pattern_mask(content, method="learned")
        canny_mask = styleloom.pattern_mask(content, coverage=float(learned_mask.mean()))
        images |= {
            name: content,
            f"{name}, auto": 1 - canny_mask[..., None],
            f"{name}, learned": 1 - learned_mask[..., None],
        }
    write_figure("learned", draw_grid(images, 3, 400))

    mask = styleloom.pattern_mask(castle, method="learned")
    style = load_sample("style_signac_calanque")
    result = stylize(castle, style, pattern_mask=mask, outline_strength=0.9)
    write_thumbnail("firm_outlines", result)


def _draw_regions(stylize: Stylize, castle: Tensor) -> None:
    polygon = Image.new("F", (512, 512))
    vertices = (0, 0), (512, 0), (512, 195), (415, 185), (385, 85), (325, 80), (270, 195), (0, 185)
    ImageDraw.Draw(polygon).polygon(vertices, 1)
    sky_mask = torch.from_numpy(np.array(polygon))[None]
    create_region = partial(styleloom.style_region, load_sample("style_van_gogh_starry_night"))
    main_style = load_sample("style_morris_wandle")
    result = stylize(castle, main_style, regions=create_region(mask=sky_mask))
    images = {
        "a rough mask": castle * (0.45 + 0.55 * sky_mask[..., None]),
        "two styles": result,
        "no mask, weight 0.5": stylize(castle, main_style, regions=create_region(weight=0.5)),
    }
    write_figure("regions", draw_grid(images, 3, 480))
    write_thumbnail("regions", result)


def _draw_video(stylize: Stylize) -> None:
    scene, style = load_sample("content_castle"), load_sample("style_van_gogh_starry_night")
    shift = 3  # Pixels between the two frames.
    frames = torch.cat([scene[:, 100:484, left : left + 384] for left in (300, 300 + shift)])
    clips = {mode: stylize(frames, style, video=mode) for mode in ("off", "follow-motion")}
    # The motion-compensated difference, amplified for visibility.
    differences = {
        f"flicker, {mode}": 3 * (clip[1:, :, :-shift] - clip[:1, :, shift:]).abs()
        for mode, clip in clips.items()
    }
    last_frame = clips["follow-motion"][1:]
    write_figure("video", draw_grid({"a frame of a pan": last_frame} | differences, 3, 380))
    write_thumbnail("video", last_frame)


def _add_lettering(image: Tensor) -> Tensor:
    canvas = Image.fromarray((image[0].clamp(0, 1) * 255).byte().numpy())
    text = "Peacock butterfly, in lettering of 12 pixels"
    ImageDraw.Draw(canvas).text((140, 475), text, "black", ImageFont.load_default(12))
    return convert_to_tensor(canvas)
