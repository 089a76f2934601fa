"""Outline preservation, and the monotonic effect of each setting."""

from itertools import pairwise

import cv2
import numpy as np
import pytest
import torch
from images import (
    compute_gradient_energy,
    compute_mae,
    load_sample,
    make_disk,
)
from PIL import Image, ImageDraw, ImageFont

from styleloom import stylize, stylize_photo

pytestmark = pytest.mark.slow


def make_text_image():
    page = Image.new("RGB", (512, 400), "#F4F0E6")
    for top in range(10, 380, 24):
        text = "Quick brown foxes 0123456789 jump over lazy dogs " * 2
        ImageDraw.Draw(page).text((10, top), text, "#202030", ImageFont.load_default(12))
    return torch.from_numpy(np.array(page))[None] / 255


def compute_luma(image):
    return image[0] @ torch.tensor([0.299, 0.587, 0.114])


def find_contour_band(content):
    edges = cv2.Canny((compute_luma(content) * 255).byte().numpy(), 80, 160)
    return torch.from_numpy(cv2.dilate(edges, np.ones((5, 5), np.uint8)) > 0)


def compute_gradient_similarity(result, content):
    band = find_contour_band(content)
    gradients = (
        torch.stack(torch.gradient(compute_luma(x)))[:, band].flatten() for x in (result, content)
    )
    return float(torch.cosine_similarity(*gradients, 0))


@pytest.mark.parametrize("style", ["style_morris_wandle", "style_van_gogh_starry_night"])
@pytest.mark.parametrize("side", [None, 512, 1024], ids=["lettering", "motif", "large motif"])
def test_full_outline_strength_preserves_contours(model, style, side):
    content = load_sample("content_butterfly_motif", (side, side)) if side else make_text_image()
    unconstrained, constrained = (
        stylize(content, load_sample(style), model, outline_strength=x) for x in (0, 1)
    )
    assert compute_gradient_similarity(constrained, content) >= 0.97
    assert (
        1 - compute_gradient_similarity(constrained, content)
        <= (1 - compute_gradient_similarity(unconstrained, content)) / 2
    )
    # The band is in the style's colors, and not the content's.
    palette, band = load_sample(style, (40, 40)).view(-1, 3), find_contour_band(content)
    result_distance, content_distance = (
        torch.cdist(x[0][band][::9], palette).amin(1).mean() for x in (constrained, content)
    )
    assert result_distance < 0.8 * content_distance


def test_default_settings_preserve_text_edges(model, style_image):
    assert (
        compute_gradient_similarity(
            stylize(make_text_image(), style_image, model), make_text_image()
        )
        > 0.9
    )


def test_pattern_mask_preserves_its_contour_without_color_bleeding(model):
    y, x = torch.meshgrid(*[torch.arange(512) - 256.0] * 2, indexing="ij")
    signed_distance = y.hypot(x) - 512 / 3
    content, stroke_mask = make_disk(512), (signed_distance.abs() < 5).float() * (x < 0)
    settings = {"outline_strength": 1, "pattern_mask": stroke_mask}
    result = stylize(content, load_sample("style_morris_wandle"), model, **settings)
    assert compute_gradient_similarity(result[:, :, :240], content[:, :, :240]) > 0.97
    assert compute_gradient_similarity(result[:, :, 272:], content[:, :, 272:]) < 0.9
    for side in (-1, 1):
        rim = result[0][(side * signed_distance > 1.5) & (side * signed_distance < 3) & (x < -10)]
        assert rim.std(0).max() < 0.02


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("strength", (0, 0.5, 1, 1.5, 2)),
        ("keep_color", (0, 0.25, 0.5, 0.75, 1)),
        ("keep_brightness", (0, 0.25, 0.5, 0.75, 1)),
        ("threshold", (0, 0.25, 0.5, 0.75, 1)),
    ],
)
def test_output_changes_monotonically_with_each_setting(
    model, photo_model, style_image, name, values
):
    is_photo = name in ("keep_brightness", "threshold")
    stylizer, stylizer_model = (stylize_photo, photo_model) if is_photo else (stylize, model)
    content, style = (
        load_sample("content_castle", (384, 512)),
        load_sample("content_lake") if is_photo else style_image,
    )
    options = {} if is_photo else {"stroke_scale": 2}  # Reduces the working size.
    results = [stylizer(content, style, stylizer_model, **options, **{name: x}) for x in values]
    distances = [compute_mae(result, results[0]) for result in results]
    assert all(smaller < larger for smaller, larger in pairwise(distances))
    assert min(compute_mae(*pair) for pair in pairwise(results)) > 1 / 255


def test_gradient_energy_decreases_with_stroke_scale(model, style_image):
    flat = torch.full((1, 400, 400, 3), 0.5)
    energies = [
        compute_gradient_energy(stylize(flat, style_image, model, stroke_scale=x))
        for x in (1, 1.5, 2.5, 4)
    ]
    assert all(finer > 1.1 * coarser for finer, coarser in pairwise(energies))
