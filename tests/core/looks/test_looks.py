"""Fitting and applying looks."""

import pytest
import torch
from images import compute_mae, load_sample, make_noise

from styleloom import InputError, apply_look, fit_look, stylize_photo

GRADES = {
    "curves": lambda x: x ** torch.tensor([0.7, 1.0, 1.3]),
    "contrast": lambda x: x * x * (3 - 2 * x),
    "monochrome": lambda x: x.mean(3, keepdim=True).expand_as(x),
    "channel mix": lambda x: 0.7 * x + 0.2 * x.roll(1, 3),
}


@pytest.fixture(scope="module")
def look(content_image):
    return fit_look(content_image, GRADES["curves"](content_image))


@pytest.mark.parametrize("name", GRADES)
def test_look_reproduces_grade_on_another_image(content_image, name):
    grade, other = GRADES[name], load_sample("content_street", (48, 64))
    look = fit_look(content_image, grade(content_image))
    assert compute_mae(apply_look(content_image, look), grade(content_image)) < 0.3 / 255
    assert compute_mae(apply_look(other, look), grade(other)) < 1 / 255


def test_look_approximates_photo_stylizer(content_image, photo_model):
    graded = stylize_photo(content_image, load_sample("content_lake", (96, 128)), photo_model)
    result = apply_look(content_image, fit_look(content_image, graded))
    assert compute_mae(result, graded) < 0.4 * compute_mae(content_image, graded)


def test_colors_missing_from_content_follow_overall_grade(content_image):
    muted = content_image.mean(3, keepdim=True).lerp(content_image, 0.2)
    night = 0.4 * muted * torch.linspace(0.6, 1.4, 256)[:, None]  # No function of color alone.
    colors = make_noise(1, 32, 32, 3)
    assert compute_mae(apply_look(colors, fit_look(muted, night)), 0.4 * colors) < 0.08


@pytest.mark.parametrize("invert_mask", [False, True])
def test_look_undoes_mask_blend_and_ignores_transparent_pixels(content_image, invert_mask):
    expected = GRADES["curves"](content_image)
    mask = torch.linspace(-1, 0.8, 256).clamp_min(0).expand(1, 192, -1)
    alpha = (torch.arange(192) > 60).float()[None, :, None, None].expand(1, -1, 256, 1)
    graded = content_image.lerp(expected, mask[..., None]) * alpha
    look = fit_look(
        torch.cat([content_image, alpha], 3),
        graded,
        mask=1 - mask if invert_mask else mask,
        invert_mask=invert_mask,
    )
    assert compute_mae(apply_look(content_image, look), expected) < 1 / 255


def test_empty_mask_gives_identity(content_image):
    look = fit_look(content_image, 1 - content_image, mask=torch.zeros(1, 5, 5))
    torch.testing.assert_close(apply_look(content_image, look), content_image)


def test_strength_scales_change(content_image, look):
    full, hdr = apply_look(content_image, look), 3 * content_image - 1
    for strength in (0.5, 2):
        expected = content_image.lerp(full, strength).clamp(0, 1)
        torch.testing.assert_close(apply_look(content_image, look, strength=strength), expected)
    assert torch.equal(apply_look(hdr, look, strength=0), hdr)


@pytest.mark.parametrize("shape", [(1, 1, 1, 3), (2, 7, 1, 1), (3, 37, 53, 4), (1, 2, 40000, 3)])
def test_look_accepts_any_shape_and_keeps_alpha(shape):
    image = make_noise(*shape).half().transpose(1, 2)
    original = image.clone()
    result = apply_look(image, fit_look(image, 0.5 * image))
    assert torch.equal(image, original)
    assert torch.equal(result[..., 3:], image[..., 3:].float())
    assert result.shape[3] == max(3, shape[3])
    assert compute_mae(result[..., :3], 0.5 * image[..., :3]) < 1 / 255


def test_invalid_inputs_are_named(content_image, look):
    with pytest.raises(InputError, match=r"image .*NaN"):
        apply_look(torch.full((1, 4, 4, 3), torch.nan), look)
    with pytest.raises(InputError, match=r"look is a str.*load_look"):
        apply_look(content_image, "warm.cube")
    with pytest.raises(InputError, match="strength"):
        apply_look(content_image, look, strength=3)
    with pytest.raises(InputError, match="aspect ratios"):
        fit_look(content_image, content_image[:, :90])
