import pytest
import torch
from images import load_sample
from tiles import WRAPPING_LAYOUTS, generate_tile_sizes, has_invisible_seams, make_wave_tile

from styleloom import pattern_mask, stylize, stylize_photo, tile_pattern

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("repeat", WRAPPING_LAYOUTS)
def test_stylized_tile_is_seamless(model, photo_model, style_image, repeat):
    for size in generate_tile_sizes(repeat, 1, 150, 500) + generate_tile_sizes(repeat, 1, 520, 700):
        tile = make_wave_tile(size, repeat)
        assert has_invisible_seams(stylize(tile, style_image, model, repeat=repeat), repeat), size
        assert has_invisible_seams(
            stylize_photo(tile, style_image, photo_model, repeat=repeat), repeat
        )


@pytest.mark.parametrize("repeat", ["straight", "half-drop", "half-brick"])
def test_small_draft_is_seamless(model, style_image, repeat):
    tile = make_wave_tile((400, 420), repeat)
    draft = stylize(tile, style_image, model, repeat=repeat, quality="draft")
    assert has_invisible_seams(draft, repeat)


def test_stylized_tile_has_a_seam_without_repeat(model, style_image):
    assert not has_invisible_seams(
        stylize(make_wave_tile((515, 531), "straight"), style_image, model), "straight"
    )


@pytest.mark.parametrize("repeat", WRAPPING_LAYOUTS)
def test_tiled_outline_mask_equals_outline_mask_of_the_pattern(repeat):
    tile, settings = load_sample("content_castle", (96, 132)), {"method": "manual", "feather": 1.0}
    pattern = tile_pattern(tile, repeat=repeat, columns=12, rows=3).pattern
    tile_mask = pattern_mask(tile, repeat=repeat, **settings)[..., None]
    tiled_mask = tile_pattern(tile_mask, repeat=repeat, columns=12, rows=3).pattern[..., 0]
    difference = (tiled_mask - pattern_mask(pattern, **settings))[:, 30:-30, 30:-30]
    assert difference.abs().mean() < 0.002


@pytest.mark.parametrize("repeat", WRAPPING_LAYOUTS)
def test_graded_tile_has_no_step_at_its_seams(photo_model, repeat):
    """The tile has a uniform border, so any step beyond the grade's own slope is a seam."""
    tile = torch.tensor([0.5, 0.6, 0.7]).repeat(1, 301, 407, 1)
    tile[:, 8:-8, 8:-8] = load_sample("content_lake", (285, 391))

    def compute_max_seam_step(**settings):
        graded = stylize_photo(tile, load_sample("content_castle"), photo_model, **settings)
        pattern = tile_pattern(graded, repeat=repeat, columns=2, rows=2).pattern
        steps = pattern[:, 299:302, :407].diff(2, 1), pattern[:, :301, 405:408].diff(2, 2)
        return torch.cat([step.flatten() for step in steps]).abs().max()

    assert compute_max_seam_step(repeat=repeat) < 0.5 / 255 < compute_max_seam_step() / 4
