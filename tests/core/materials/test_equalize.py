"""Equalize Lighting, and the banding figure of Tile Pattern."""

import pytest
import torch
import torch.nn.functional as F
from images import compute_mae, load_sample, make_noise
from tiles import WRAPPING_LAYOUTS, has_invisible_seams, make_wave_tile

from styleloom import InputError, equalize_lighting, make_seamless, measure_banding, tile_pattern

SIDE = 192
Y, X = (
    axis[..., None] for axis in torch.meshgrid(*[torch.linspace(-1, 1, SIDE)] * 2, indexing="ij")
)
GRADIENT, VIGNETTE = 1 + 0.35 * X, 1 - 0.25 * (X**2 + Y**2)


@pytest.fixture(scope="module")
def gravel():
    return load_sample("texture_gravel", (SIDE, SIDE)) * torch.tensor([0.8, 0.7, 0.55])


def measure_unevenness(image):
    return float(F.adaptive_avg_pool2d(image.mean(3), 4).std() / image.mean())


@pytest.mark.parametrize("repeat", ["none", "straight"])
@pytest.mark.parametrize("lighting", [GRADIENT, VIGNETTE, GRADIENT * VIGNETTE])
def test_lighting_is_removed_and_mean_color_is_kept(gravel, lighting, repeat):
    photo = gravel * lighting
    result = equalize_lighting(photo, repeat=repeat)
    assert measure_unevenness(result) < 0.025 < 0.1 < measure_unevenness(photo)
    torch.testing.assert_close(result.mean((1, 2)), photo.mean((1, 2)), atol=1 / 255, rtol=0)
    assert compute_mae(result, gravel * photo.mean() / gravel.mean()) < 0.01


def test_mean_color_is_kept_where_highlights_clip(gravel):
    photo = (2 * gravel * VIGNETTE).clamp(0, 1)
    assert abs(equalize_lighting(photo).mean() - photo.mean()) < 1 / 255


@pytest.mark.parametrize("albedo", [0.3, 1.8])
def test_object_keeps_its_contrast_and_has_no_halo(gravel, albedo):
    distance = X.hypot(Y)[..., 0]
    surface = 0.3 + 0.3 * gravel
    photo = surface * torch.where(distance < 0.3, albedo, 1)[..., None] * VIGNETTE
    gain = (equalize_lighting(photo) / surface)[0].mean(2)
    far_gain = gain[distance > 0.7].mean()
    assert gain[(distance > 0.3) & (distance < 0.4)].mean() / far_gain == pytest.approx(1, abs=0.02)
    assert gain[distance < 0.3].mean() / far_gain == pytest.approx(albedo, rel=0.04)


def test_strength_scales_the_correction(gravel):
    photo = gravel * GRADIENT
    assert torch.equal(equalize_lighting(photo, strength=0), photo)
    half = measure_unevenness(equalize_lighting(photo, strength=0.5))
    assert half == pytest.approx(measure_unevenness(photo) / 2, rel=0.2)


def test_smaller_radius_removes_smaller_blotches(gravel):
    photo = gravel * (1 + 0.2 * (2 * torch.pi * X).sin())
    small, large = (measure_unevenness(equalize_lighting(photo, radius=x)) for x in (0.1, 1))
    assert small < large / 3


@pytest.mark.parametrize("repeat", WRAPPING_LAYOUTS)
def test_seamless_tile_stays_seamless(repeat):
    tile = make_wave_tile((97, 110), repeat) + 0.04 * make_noise(1, 97, 110, 3)
    result = equalize_lighting(tile, repeat=repeat)
    assert has_invisible_seams(result, repeat, radius=2)
    assert result.std() < 0.95 * tile.std()


def test_alpha_is_kept_and_transparent_area_does_not_darken_the_estimate(gravel):
    alpha = (X < 0.3).float()[None]
    result = equalize_lighting(torch.cat([gravel * GRADIENT * alpha, alpha], 3))
    assert torch.equal(result[..., 3:], alpha)
    assert measure_unevenness(result[:, :, :120, :3]) < 0.03


@pytest.mark.slow
def test_banding_reports_stripes_that_have_no_seam(gravel):
    striped = make_seamless(gravel * GRADIENT)
    assert tile_pattern(striped).seam < 1.2 < 1.8 < measure_banding(striped)
    assert measure_banding(equalize_lighting(striped, repeat="straight")) < 1
    assert measure_banding(gravel) < 1


def test_banding_ignores_motifs_and_shading_across_a_border(gravel):
    assert measure_banding(load_sample("content_butterfly_motif", (128, 128))) < 0.5
    assert measure_banding(gravel * GRADIENT, repeat="vertical") < 1
    assert measure_banding(gravel * GRADIENT, repeat="mirror") > 3


@pytest.mark.parametrize("settings", [{"radius": 0}, {"strength": 2}, {"repeat": "hex"}])
def test_invalid_setting_is_named(gravel, settings):
    with pytest.raises(InputError, match=f"^{next(iter(settings))} is"):
        equalize_lighting(gravel, **settings)
