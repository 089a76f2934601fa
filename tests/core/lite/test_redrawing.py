"""The result consists of the style's own marks, and keeps backgrounds and lettering clean."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from images import compute_mae, load_sample
from PIL import Image, ImageDraw, ImageFont

from styleloom import stylize
from styleloom.core.lite import cells

pytestmark = pytest.mark.slow
QUALITIES = ["draft", "standard"]


def make_stripes(axis, color, side=256):
    wave = 0.75 + 0.25 * (torch.arange(side) * torch.pi / 4).sin()
    return wave.unsqueeze(1 - axis).expand(1, side, side)[..., None] * torch.tensor(color)


def dilate_mask(mask, radius):
    return F.max_pool2d(mask[None].float(), 2 * radius + 1, 1, radius)[0] > 0


def compute_patch_distance(image, style):
    """Return the mean distance from patches of `image` to their nearest patch of `style`."""
    queries, keys = (
        F.unfold(x.mean(3)[None], 7, stride=stride)[0].T for x, stride in ((image, 24), (style, 2))
    )
    queries, keys = (F.normalize(x - x.mean(1, keepdim=True), eps=0.1) for x in (queries, keys))
    return float(torch.cdist(queries, keys).amin(1).mean())


def test_result_patches_are_closer_to_the_style_than_a_recolored_photograph(model):
    content = load_sample("content_castle", (512, 512))
    style = load_sample("style_morris_wandle", (512, 512))
    distance = compute_patch_distance(stylize(content, style, model), style)
    assert distance < 0.85 * compute_patch_distance(content, style)


@pytest.mark.parametrize("quality", QUALITIES)
@pytest.mark.parametrize("name", ["style_klimt_the_kiss", "style_morris_wandle"])
def test_lettering_has_no_halo(model, name, quality):
    page = Image.new("RGB", (512, 512), "#EBE4D2")
    ImageDraw.Draw(page).text(
        (256, 256), "WOOL\n& SILK", "#14141E", ImageFont.load_default(96), "mm"
    )
    content = torch.from_numpy(np.array(page))[None] / 255
    is_text = content[0].mean(2) < 0.5
    luma = 255 * stylize(content, load_sample(name), model, quality=quality)[0].mean(2)
    background = luma[~dilate_mask(is_text, 30)].mean()
    assert luma[is_text].mean() < background - 20
    assert abs(luma[dilate_mask(is_text, 6) & ~dilate_mask(is_text, 2)].mean() - background) < 10


@pytest.mark.parametrize("quality", QUALITIES)
def test_gray_style_gives_a_gray_result(model, content_image, style_image, quality):
    result = stylize(content_image, style_image.mean(3, keepdim=True), model, quality=quality)
    assert result.diff(dim=3).abs().mean() < 1 / 255


def test_each_pooled_reference_supplies_its_colors_with_its_own_strokes(model):
    references = torch.cat([make_stripes(0, (1, 0.2, 0.2)), make_stripes(1, (0.2, 0.2, 1))])
    content = torch.tensor([0.7, 0.4, 0.3]).repeat(1, 256, 256, 1)
    content[:, :, 128:] = torch.tensor([0.3, 0.4, 0.7])
    result = stylize(content, references, model, style_batch="pooled")
    assert len(result) == 1
    for area, channel, axis in ((result[0, :, :100], 0, 0), (result[0, :, -100:], 2, 1)):
        assert area.mean((0, 1)).argmax() == channel
        across, along = (area[..., channel].diff(dim=x).abs().mean() for x in (axis, 1 - axis))
        assert across > 2 * along


def test_block_boundaries_do_not_change_the_result(model, style_image, monkeypatch):
    content = load_sample("content_lake", (256, 512))
    expected = stylize(content, style_image, model, stroke_scale=2)
    monkeypatch.setattr(cells, "BLOCK_SIDE_CELLS", 16)
    assert compute_mae(stylize(content, style_image, model, stroke_scale=2), expected) < 0.5 / 255


def test_print_has_no_blocks_at_the_patch_grid(model):
    content = load_sample("content_lake", (1024, 1024))
    style = load_sample("style_van_gogh_starry_night", (1024, 1024))
    result = stylize(content, style, model, stroke_scale=2)[0].mean(2)
    for axis in (0, 1):  # One token spans 32 pixels here.
        steps = result.diff(dim=axis).abs().mean(1 - axis)[:992].view(-1, 32).mean(0)
        assert (2 * steps / (steps.roll(2) + steps.roll(-2))).max() < 1.1
