"""Image quality of CTA Stylize with the shipped weights."""

from functools import partial
from itertools import pairwise

import pytest
import torch
from images import (
    apply_jpeg_compression,
    compute_edge_correlation,
    compute_mae,
    compute_palette_distance,
    compute_psnr,
    load_sample,
    make_noise,
    resize_bicubic,
)

from styleloom import load_model, stylize_photo
from styleloom.core.color.spaces import LUMA_WEIGHTS, Moments
from styleloom.core.color.transfer import VARIANCE_FLOOR, match_moments

SIZE = (384, 512)
STYLES = ["content_street", "content_castle", "style_monet_cliff_walk", "style_hokusai_great_wave"]


@pytest.fixture(scope="module")
def lake():
    return load_sample("content_lake", SIZE)


@pytest.fixture(scope="module")
def run_photo(photo_model, lake):
    style = load_sample("content_castle", SIZE)
    return partial(stylize_photo, content=lake, style=style, model=photo_model)


def apply_global_match(content, style):
    source, target = (Moments.from_colors(image.reshape(-1, 3)) for image in (content, style))
    matrix = match_moments(source, target, torch.tensor(VARIANCE_FLOOR))
    return (content @ matrix[:, :3].T + matrix[:, 3]).clamp(0, 1)


def make_skyline():
    """Return an image of dark, textured towers against a uniform sky, and the sky mask."""
    rows, columns = torch.arange(SIZE[0])[:, None], torch.arange(SIZE[1])
    sky = rows < torch.where(columns // 64 % 2 == 0, 140, 260)
    towers = 0.1 + 0.25 * resize_bicubic(make_noise(1, 96, 128, 1), SIZE) * torch.tensor(
        [1, 0.8, 0.6]
    )
    return torch.where(sky[..., None], torch.tensor([0.55, 0.7, 0.9]), towers), sky


@pytest.mark.parametrize("name", STYLES)
def test_output_has_the_style_palette_and_content_edges(run_photo, lake, name):
    style = load_sample(name)
    result = run_photo(style=style)
    assert compute_palette_distance(result, style) < 0.6 * compute_palette_distance(lake, style)
    assert compute_edge_correlation(result, lake) > 0.93


def test_sky_color_transfers_more_accurately_than_with_a_global_match(run_photo, lake):
    """The style is the same scene under a pink sky."""
    is_sky = (lake[..., 2] - lake[..., 0] > 0.15) & (torch.arange(SIZE[0]) < 90)[:, None]
    is_sky &= lake.mean(3) > 0.45
    style = torch.where(is_sky[..., None], lake[..., [2, 0, 1]], lake).flip(2)
    expected = style.flip(2)
    result, baseline = run_photo(style=style), apply_global_match(lake, style)
    assert compute_mae(result[is_sky], expected[is_sky]) < 0.7 * compute_mae(
        baseline[is_sky], expected[is_sky]
    )
    assert compute_mae(result[:, 200:], lake[:, 200:]) < compute_mae(
        baseline[:, 200:], lake[:, 200:]
    )


@pytest.mark.parametrize("name", STYLES)
def test_skyline_has_no_halo_and_sky_has_no_texture(run_photo, name):
    content, sky = make_skyline()
    result = run_photo(content=content, style=load_sample(name))[0]
    assert (result[139] - result[110]).abs().max() < 3 / 255
    assert result.diff(dim=1)[sky[:, 1:] & sky[:, :-1]].abs().max() < 1 / 255


@pytest.mark.parametrize("name", STYLES)
def test_gradient_has_no_banding(run_photo, lake, name):
    content = lake.clone()
    height = torch.linspace(0, 1, 160)[:, None, None]
    content[0, :160] = torch.tensor([0.2, 0.4, 0.8]).lerp(torch.tensor([0.9, 0.85, 0.8]), height)
    sky = run_photo(content=content, style=load_sample(name))[0, :150]
    assert sky.diff(n=2, dim=0).abs().max() < 0.5 / 255


def test_gray_style_gives_gray_output(run_photo):
    result = run_photo(style=load_sample("content_castle").mean(3, keepdim=True))
    assert compute_mae(result, result.mean(3, keepdim=True)) < 2 / 255


def test_neutral_style_adds_no_magenta_cast_to_green_content(run_photo, lake):
    meadow = lake.clone()
    meadow[:, 200:] = (lake[:, 200:] + torch.tensor([0.1, 0.5, 0.0])).clamp(0, 1)
    red, green, blue = run_photo(content=meadow, style=load_sample("content_street"))[0, :150].mean(
        (0, 1)
    )
    assert (red + blue) / 2 - green < 0.03


def test_uniform_style_preserves_content_contrast(run_photo, lake):
    assert run_photo(style=torch.full((1, 8, 8, 3), 0.5)).mean(3).std() > 0.45 * lake.mean(3).std()


def test_noise_in_a_flat_frame_is_not_amplified(run_photo):
    content = 0.5 + 0.02 * (make_noise(1, *SIZE, 3) - 0.5)
    assert run_photo(content=content).diff(dim=2).std() < 3 * content.diff(dim=2).std()


@pytest.mark.parametrize("gray", [0.0, 0.5, 1.0])
def test_uniform_background_stays_uniform(run_photo, gray):
    content = torch.full((1, *SIZE, 3), gray)
    assert run_photo(content=content).std((1, 2)).max() < 0.1 / 255
    content[:, 120:260, 180:330] = load_sample("content_lake", (140, 150))
    assert run_photo(content=content)[:, :116].std((1, 2)).max() < 1.5 / 255


@pytest.mark.parametrize("size", [(274, 414), (700, 1000)])
def test_recompressed_content_as_style_causes_little_change(run_photo, size):
    content = load_sample("content_lake", size)
    style = apply_jpeg_compression(content, 75)
    assert compute_psnr(run_photo(content=content, style=style), content) > 36


def test_highlight_roll_off_preserves_white_at_low_strength(run_photo, lake):
    content = lake.clone()
    content[:, :100] = 1
    assert run_photo(content=content, strength=0.001)[:, :100].min() > 1 - 0.5 / 255


@pytest.mark.slow
def test_print_matches_preview_and_preserves_one_pixel_lines(run_photo, lake):
    large = resize_bicubic(lake, (1536, 2048))
    assert compute_mae(resize_bicubic(run_photo(content=large), SIZE), run_photo()) < 2 / 255
    large[:, 700:712, 900:1000] = (torch.arange(100) % 2)[:, None] * 0.6 + 0.2
    lines = run_photo(content=large)[0, 706, 900:1000].mean(1)
    assert lines.diff().abs().min() > 0.25


def test_change_increases_monotonically_with_strength(run_photo, lake):
    changes = [compute_mae(run_photo(strength=strength), lake) for strength in (0, 0.5, 1, 2)]
    assert changes[0] == 0
    assert all(larger > smaller + 0.01 for smaller, larger in pairwise(changes))


def test_keep_brightness_preserves_luma(run_photo, lake):
    luma, result = torch.tensor(LUMA_WEIGHTS), run_photo(keep_brightness=1)
    assert compute_mae(result @ luma, lake @ luma) < 0.5 / 255
    assert compute_mae(result, lake) > 0.02
    assert compute_mae(run_photo() @ luma, lake @ luma) > 0.02


def test_sensor_noise_causes_no_flicker(run_photo, lake):
    generator = torch.Generator().manual_seed(0)
    frames = (lake + 0.008 * torch.randn(2, *SIZE, 3, generator=generator)).clamp(0, 1)
    assert compute_mae(*run_photo(content=frames)) < 1.5 * compute_mae(*frames)


@pytest.mark.parametrize("side", [1, 16, 200])
def test_masked_out_pixels_do_not_affect_the_output(run_photo, lake, side):
    mask = torch.zeros(SIZE)
    mask[50 : 50 + side, 90 : 90 + side] = 1
    first, second = (
        run_photo(content=torch.where(mask[..., None] > 0, lake, outside), mask=mask)[0, mask > 0]
        for outside in (0, 1)
    )
    assert torch.equal(first, second)
    assert compute_mae(first, lake[0, mask > 0]) > 0.02


def test_bfloat16_output_is_close_to_float32(run_photo):
    assert (
        compute_mae(run_photo(model=load_model("cta", dtype=torch.bfloat16)), run_photo()) < 2 / 255
    )


def test_night_style_gives_night(run_photo):
    night = load_sample("content_castle", SIZE) ** 2 * torch.tensor([0.12, 0.18, 0.35])
    red, _, blue = run_photo(style=night).mean((0, 1, 2))
    assert 1.5 * red < blue < 0.25


def test_white_stays_white_if_the_style_has_white(run_photo, lake):
    content, style = lake.clone(), load_sample("content_street", SIZE)
    content[:, 40:120, 200:300] = style[:, 200:280, 60:160] = 1
    assert run_photo(content=content, style=style)[:, 50:110, 210:290].min() > 0.93


@pytest.mark.parametrize("skin", [(246, 214, 190), (198, 134, 96), (92, 58, 42)])
def test_unmatched_skin_stays_warm_under_a_blue_style(run_photo, skin):
    content = load_sample("content_street", SIZE)
    shading = torch.linspace(0.85, 1, 160)[:, None]
    content[:, 100:280, 180:340] = shading * torch.tensor(skin) / 255
    result = run_photo(content=content, style=load_sample("style_van_gogh_starry_night"))
    red, green, blue = result[:, 120:260, 200:320].mean((0, 1, 2))
    assert red > green > blue
