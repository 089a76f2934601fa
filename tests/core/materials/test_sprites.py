"""Sprite sheets, and their animation through the steady video path."""

import numpy as np
import pytest
import torch
from images import make_noise
from PIL import Image, ImageDraw

from styleloom import InputError, join_sprites, split_sprites, stylize_photo


def draw_pose(stride):
    image = Image.new("RGBA", (64, 64))
    canvas = ImageDraw.Draw(image)
    for foot_x in (32 - stride, 32 + stride):
        canvas.line((32, 44, foot_x, 62), "#335577", 5)
    canvas.rectangle((22, 22, 42, 46), "#BB4433", "#331111")
    canvas.ellipse((22, 1, 42, 21), "#EEBB99", "#331111")
    return torch.from_numpy(np.array(image))[None] / 255


def test_cells_are_in_reading_order_and_round_trip_exactly():
    sheet = make_noise(1, 10, 21, 4)
    cells = split_sprites(sheet, columns=3, rows=2)
    assert torch.equal(cells[1], sheet[0, :5, 7:14])
    assert torch.equal(cells[3], sheet[0, 5:, :7])
    assert torch.equal(join_sprites(cells, columns=3), sheet)


def test_unused_cells_are_transparent():
    sheet = join_sprites(torch.ones(3, 2, 2, 4), columns=2)
    assert sheet.shape == (1, 4, 4, 4)
    assert not sheet[0, 2:, 2:].any()


def test_invalid_sheet_is_rejected_with_a_remedy():
    with pytest.raises(InputError, match=r"columns is 5, .* 24 x 8 px .* Use 4 or 6"):
        split_sprites(torch.ones(1, 8, 24, 4), columns=5)
    with pytest.raises(InputError, match="images holds NaN"):
        join_sprites(torch.full((2, 2, 2, 3), torch.nan))


@pytest.mark.slow
def test_identical_cells_and_static_parts_come_out_identical(run_stylizer, style_image):
    cells = torch.cat([draw_pose(stride) for stride in (0, 9, 18, 9, 0)])
    # An editor may leave any color in transparent pixels.
    cells[3, ..., :3] += (cells[3, ..., 3:] == 0) * make_noise(64, 64, 3)
    result = run_stylizer(cells, style=style_image)
    assert torch.equal(result[..., 3], cells[..., 3])
    assert torch.equal(result[0], result[4])
    assert torch.equal(result[1], result[3])
    heads = result[:, 6:16, 27:37]
    assert (heads - heads[0]).abs().max() < 1e-4
    assert (heads[0] - cells[0, 6:16, 27:37]).abs().mean() > 0.01


@pytest.mark.slow
def test_identical_cells_with_other_styles_or_masks_differ(photo_model, style_image, content_image):
    cells = draw_pose(9).expand(3, -1, -1, -1)
    styles = torch.cat([x[:, :96, :96] for x in (style_image, content_image, style_image)])
    mask = torch.tensor([1.0, 1.0, 0.5]).view(3, 1, 1)
    result = stylize_photo(cells, styles, photo_model, mask=mask)
    assert min((result[0] - other).abs().max() for other in result[1:]) > 0.02
