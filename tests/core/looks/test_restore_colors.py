"""Restore Colors, on simulated drifts."""

import pytest
import torch
from images import compute_mae, make_disk, make_noise, resize_bicubic
from tiles import WRAPPING_LAYOUTS, has_invisible_seams, make_wave_tile

from styleloom import InputError, restore_colors

DRIFTS = {
    "gamma": lambda x: x**0.85,
    "curves": lambda x: x ** torch.tensor([0.8, 1.1, 1.25]),
    "saturation": lambda x: x.mean(3, keepdim=True).lerp(x, 0.7),
    "vae": lambda x: 0.9 * x + 0.03 + 0.03 * (6 * x).sin() * torch.tensor([1, -0.5, 0.7]),
}
PATCH = (slice(None), slice(60, 130), slice(90, 180))


def make_patch_mask():
    mask = torch.zeros(1, 192, 256)
    mask[PATCH] = 1
    return mask


@pytest.mark.parametrize("name", DRIFTS)
@pytest.mark.parametrize("source_size", [(48, 64), (192, 256), (250, 250)])
def test_global_drift_is_removed(content_image, name, source_size):
    drifted = (DRIFTS[name](content_image) * 255).round() / 255
    result = restore_colors(drifted, resize_bicubic(content_image, source_size))
    assert compute_mae(result, content_image) < 0.5 / 255


def test_tile_tints_are_removed(content_image):
    original = 0.1 + 0.8 * content_image
    tints = 0.12 * (make_noise(1, 3, 4, 3) - 0.5)
    drifted = original + tints.repeat_interleave(64, 1).repeat_interleave(64, 2)
    result = restore_colors(drifted, resize_bicubic(original, (96, 128)))
    assert compute_mae(result, original) < 0.7 / 255


def test_new_detail_is_kept(content_image):
    source, detail = 0.1 + 0.8 * content_image, 0.1 * (make_noise(1, 192, 256, 1) - 0.5)
    kept = restore_colors(DRIFTS["curves"](source + detail), source) - source
    assert 0.98 < (kept * detail).mean() / detail.square().mean() < 1.02
    assert compute_mae(kept, detail) < 0.5 / 255


def test_sharpened_and_displaced_edge_gets_no_halo():
    disk = make_disk(256)
    source = resize_bicubic(disk, (64, 64)).clamp(0.1, 0.9)
    expected = disk.roll(1, 2)
    result = restore_colors(DRIFTS["vae"](expected), source)
    assert (result - expected).abs().max() < 2 / 255


def test_masked_content_keeps_its_colors(content_image, style_image):
    expected = content_image.clone()
    expected[PATCH] = style_image[PATCH]
    result = restore_colors(DRIFTS["curves"](expected), content_image, mask=make_patch_mask())
    assert compute_mae(result[PATCH], expected[PATCH]) < 1.5 / 255
    assert compute_mae(result, expected) < 0.5 / 255


def test_inpainted_patch_loses_its_tint_and_keeps_its_new_object(content_image):
    source = 0.1 + 0.8 * content_image
    expected, mask = source.clone(), make_patch_mask()
    expected[:, 80:110, 110:160] = torch.tensor([0.2, 0.3, 0.8])
    tinted = expected + mask[..., None] * torch.tensor([0.08, 0.04, -0.04])
    assert (restore_colors(tinted, source, mask=mask) - expected).abs().max() < 1 / 255


@pytest.mark.parametrize("repeat", WRAPPING_LAYOUTS)
def test_repeat_stays_seamless(repeat):
    tile = make_wave_tile((96, 120), repeat)
    drifted = tile + 0.3 * (tile.square().roll(1, 3) - 0.25)
    result = restore_colors(drifted, tile, repeat=repeat)
    assert has_invisible_seams(result, repeat)
    assert compute_mae(result, tile) < 0.5 / 255


@pytest.mark.slow
def test_correction_of_repeat_does_not_depend_on_tile_origin():
    tile = make_wave_tile((96, 120), "straight")
    drifted = tile + 0.3 * (tile.roll((40, 50), (1, 2)) - 0.5)
    result = restore_colors(drifted, tile, repeat="straight")
    rolled = restore_colors(drifted.roll(60, 2), tile.roll(60, 2), repeat="straight")
    assert (rolled.roll(-60, 2) - result).abs().max() < 1 / 255


@pytest.mark.slow
def test_batch_frames_are_independent_and_strength_blends(content_image):
    frames = torch.cat([DRIFTS[name](content_image) for name in ("gamma", "vae")])
    result = restore_colors(frames, content_image, strength=0.5)
    assert compute_mae(result, (frames + content_image) / 2) < 0.2 / 255
    assert torch.equal(result[1:], restore_colors(frames[1:], content_image, strength=0.5))
    assert torch.equal(restore_colors(2 * frames, content_image, strength=0), 2 * frames)


def test_transparent_pixels_are_ignored_and_alpha_is_kept(content_image):
    alpha = make_patch_mask()[..., None]
    image = torch.cat([DRIFTS["curves"](content_image), alpha], 3)
    result = restore_colors(image, torch.cat([content_image * alpha, alpha], 3))
    assert torch.equal(result[..., 3:], alpha)
    assert compute_mae(result[PATCH][..., :3], content_image[PATCH]) < 0.5 / 255


@pytest.mark.parametrize("shape", [(1, 1, 1, 3), (1, 1, 9, 1), (2, 7, 2, 3)])
def test_tiny_and_gray_images_are_restored(shape):
    source = 0.8 * make_noise(*shape)
    image = (source + 0.05).half()
    assert compute_mae(restore_colors(image, source), source) < 0.5 / 255
    assert torch.equal(image, (source + 0.05).half())


def test_only_misaligned_source_gives_notice(content_image):
    notices = []
    restore_colors(DRIFTS["curves"](content_image), content_image, notify=notices.append)
    assert not notices
    restore_colors(content_image, content_image[:, :, 40:], notify=notices.append)
    assert "different content or crops" in notices[0]


def test_invalid_inputs_are_named(content_image):
    with pytest.raises(InputError, match="mask covers the whole image"):
        restore_colors(content_image, content_image, mask=torch.ones(8, 8))
    with pytest.raises(InputError, match="image has 2 and source has 3"):
        restore_colors(make_noise(2, 8, 8, 3), make_noise(3, 8, 8, 3))
    with pytest.raises(InputError, match=r"source .*NaN"):
        restore_colors(content_image, content_image * torch.nan)
