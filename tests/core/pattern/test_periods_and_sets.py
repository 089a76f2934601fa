"""Make Seamless on periodic images and on sets, and the crop and filter of Resize Repeat."""

from functools import partial

import numpy as np
import pytest
import torch
from images import compute_mae, load_sample, make_disk, make_noise, resize_bicubic
from PIL import Image
from tiles import create_flat_tile, make_wave_tile

from styleloom import InputError, make_seamless, resize_repeat, tile_pattern

BRICK_HEIGHT, BRICK_WIDTH = 13.6, 37.3
resize_in_pixels = partial(resize_repeat, units="px")


def make_wall_photo(height=200, width=210):
    """Return bricks with a fractional period, individual tones, noise and uneven lighting."""
    y, x = torch.meshgrid(torch.arange(height) + 5.0, torch.arange(width) + 11.0, indexing="ij")
    course = y // BRICK_HEIGHT
    x = x + course % 2 * BRICK_WIDTH / 2
    tones = 0.3 + 0.2 * make_noise(30, 30)[course.long(), (x // BRICK_WIDTH).long()]
    wall = torch.where((y % BRICK_HEIGHT < 2) | (x % BRICK_WIDTH < 2), 0.8, tones)
    wall = (wall + 0.08 * make_noise(height, width)) * torch.linspace(0.8, 1.1, width)
    return wall[None, ..., None] * torch.tensor([1, 0.7, 0.6])


def assert_whole_bricks(tile):
    periods = 2 * BRICK_HEIGHT, BRICK_WIDTH
    for side, period in zip(tile.shape[1:3], periods, strict=True):
        assert side > 140
        assert side == pytest.approx(round(side / period) * period, abs=1.2)


@pytest.mark.parametrize(
    "repeat", ["straight", "half-drop", "half-brick", "third-drop", "quarter-drop"]
)
def test_scan_of_a_repeat_is_cropped_to_a_tile_that_reproduces_it(repeat):
    motif = resize_bicubic(make_noise(1, 15, 18, 3), (60, 72))
    scan = tile_pattern(motif, repeat=repeat, rows=2, columns=2).pattern[:, :110, :125]
    tile = make_seamless(scan, repeat=repeat)
    assert tile.shape == motif.shape
    assert compute_mae(tile, motif) < 1e-4


def test_photo_of_bricks_is_cropped_to_whole_periods_and_mended():
    photo = make_wall_photo()
    tile = make_seamless(photo)
    assert_whole_bricks(tile)
    assert tile_pattern(tile).seam < 1.2
    assert torch.equal(tile[:, 60:120, 60:120], photo[:, 60:120, 60:120])
    assert abs(tile[:, :, :8].mean() - tile[:, :, -8:].mean()) < 0.03


@pytest.mark.slow
def test_crooked_scan_is_straightened():
    photo = Image.fromarray((make_wall_photo(240, 250)[0] * 255).byte().numpy())
    crooked = np.array(photo.rotate(2, Image.Resampling.BICUBIC))[None, 15:-15, 15:-15]
    tile = make_seamless(torch.from_numpy(crooked) / 255)
    assert_whole_bricks(tile)
    assert tile[0, ..., 0].mean(1).max() > 0.72  # A row that is mortar from edge to edge.


@pytest.mark.slow
def test_fine_weave_and_stripes_are_cropped_only_along_their_periods():
    stripes = (torch.arange(403) % 7 < 3).float().expand(1, 300, 403)[..., None]
    assert make_seamless(stripes).shape[1:3] in [(300, 7 * count) for count in range(50, 58)]
    weave = (stripes + (torch.arange(300) % 9 < 4)[:, None, None]) / 2
    _, height, width, _ = make_seamless(weave).shape
    assert (height % 9, width % 7) == (0, 0)
    assert make_seamless(weave, repeat="horizontal").shape[1] == 300


@pytest.mark.slow
def test_size_is_kept_on_request_and_in_a_mixed_batch():
    photo = create_flat_tile("gingham")[:, :110, :120]
    assert make_seamless(photo).shape[1:3] == (96, 96)
    expected = resize_in_pixels(photo[:, :96, :96], width=120, height=110)
    torch.testing.assert_close(make_seamless(photo, period="keep-size"), expected)
    assert make_seamless(photo, period="off").shape == photo.shape
    batch = torch.cat([photo, load_sample("content_lake", (110, 120))])
    torch.testing.assert_close(make_seamless(batch)[:1], expected)


@pytest.mark.parametrize("repeat", ["half-drop", "horizontal"])
@pytest.mark.slow
def test_set_stays_aligned(repeat):
    color = 0.25 + 0.5 * load_sample("style_signac_calanque", (120, 132))
    other = 0.25 + 0.5 * load_sample("texture_gravel", (120, 132))
    # Only a common plan preserves a linear relation between the images.
    images = torch.cat([color, other, (color + other) / 2])
    first, second, mixture = make_seamless(images, repeat=repeat, batch="set")
    assert (mixture - (first + second) / 2).abs().max() < 1 / 255
    assert tile_pattern(torch.stack([first, second]), repeat=repeat).seam < 1.2


@pytest.mark.slow
def test_set_shares_one_crop_and_separate_images_do_not():
    photo = make_wall_photo()
    images = torch.cat([torch.full_like(photo, 0.5), photo])
    assert_whole_bricks(make_seamless(images, batch="set"))
    assert torch.equal(make_seamless(images)[0], images[0])


def test_crop_fit_keeps_proportions():
    disk = make_disk(120)[:, 15:105]
    assert torch.equal(resize_in_pixels(disk, width=90, height=90, fit="crop"), disk[:, :, 15:105])
    is_inside = resize_in_pixels(disk, width=200, height=200, fit="crop")[0, ..., 0] < 0.5
    assert abs(is_inside.any(0).sum() - is_inside.any(1).sum()) <= 1


@pytest.mark.parametrize("repeat", ["straight", "half-drop"])
@pytest.mark.slow
def test_crop_fit_keeps_a_seamless_tile_seamless(repeat):
    tile = make_wave_tile((150, 240), repeat)
    assert tile_pattern(tile[:, :, 45:195], repeat=repeat).seam > 5
    result = resize_in_pixels(tile, repeat=repeat, width=128, height=128, fit="crop")
    assert tile_pattern(result, repeat=repeat).seam < 1.2


def test_crop_fit_does_not_mend_a_photo():
    photo = load_sample("content_castle", (90, 120))
    assert torch.equal(
        resize_in_pixels(photo, width=90, height=90, fit="crop"), photo[:, :, 15:105]
    )


@pytest.mark.parametrize("size", [(64, 64), (100, 37), (5, 9)])
@pytest.mark.parametrize("fit", ["stretch", "crop"])
def test_nearest_filter_adds_no_colors(size, fit):
    palette = make_noise(3, 4)
    sprite = palette[(3 * make_noise(1, 16, 16)).long()]
    result = resize_in_pixels(sprite, height=size[0], width=size[1], fit=fit, filter="nearest")
    assert result.shape[1:3] == size
    assert torch.equal(result.flatten(0, 2).unique(dim=0), palette.unique(dim=0))


def test_nearest_filter_enlarges_pixels_to_equal_blocks():
    sprite = make_noise(1, 5, 7, 3)
    expected = sprite.repeat_interleave(3, 1).repeat_interleave(3, 2)
    assert torch.equal(resize_in_pixels(sprite, width=21, filter="nearest"), expected)


@pytest.mark.parametrize(
    ("function", "name"),
    [
        (make_seamless, "period"),
        (make_seamless, "batch"),
        (resize_repeat, "fit"),
        (resize_repeat, "filter"),
    ],
)
def test_invalid_choice_is_named(function, name):
    with pytest.raises(InputError, match=f"{name} is 'other'; choose one of"):
        function(make_noise(1, 8, 8, 3), **{name: "other"})
