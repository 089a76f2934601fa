from fractions import Fraction

import pytest
import torch
from images import make_noise, make_smooth_tile
from tiles import WRAPPING_LAYOUTS, generate_tile_sizes, make_wave_tile

from styleloom import InputError, resize_repeat, tile_pattern
from styleloom.core.image.repeat import Repeat, read_pattern_window
from styleloom.core.image.resample import resize_image

TILE = torch.tensor([[1.0, 2], [3, 4]])[None, ..., None] / 4


@pytest.mark.parametrize(
    ("repeat", "expected"),
    [
        ("straight", ["1212", "3434", "1212", "3434"]),
        ("half-drop", ["1234", "3412", "1234", "3412"]),
        ("half-brick", ["1212", "3434", "2121", "4343"]),
        ("mirror", ["1221", "3443", "3443", "1221"]),
        ("horizontal", ["1212", "3434"]),
        ("vertical", ["12", "34", "12", "34"]),
    ],
)
def test_each_layout_arranges_tiles_as_expected(repeat, expected):
    pattern = tile_pattern(TILE, repeat=repeat, columns=2, rows=2).pattern
    assert ["".join(str(int(4 * x)) for x in row) for row in pattern[0, ..., 0]] == expected


@pytest.mark.parametrize(("repeat", "drop_pixels"), [("third-drop", 4), ("quarter-drop", 3)])
def test_each_column_is_offset_by_the_drop(repeat, drop_pixels):
    tile = make_noise(1, 12, 5, 4)
    pattern = tile_pattern(tile, repeat=repeat, columns=3, rows=1).pattern
    assert torch.equal(
        pattern, torch.cat([tile.roll(index * drop_pixels, 1) for index in range(3)], 2)
    )


def test_half_drop_of_odd_height_shifts_by_a_subpixel_offset():
    def make_wave(shift):
        return 0.5 + 0.4 * ((torch.arange(41) - shift) * (2 * torch.pi / 41)).sin()

    pattern = tile_pattern(make_wave(0)[None, :, None, None], repeat="half-drop", rows=1).pattern
    torch.testing.assert_close(pattern[0, :, 1, 0], make_wave(20.5), atol=2e-3, rtol=0)


def test_subpixel_drop_does_not_leak_transparent_colors():
    tile = torch.tensor([0.0, 1, 0, 0]).repeat(1, 20, 2, 1)
    tile[:, 5:12] = torch.tensor([1.0, 0, 0, 1])
    pattern = tile_pattern(tile, repeat="third-drop").pattern
    assert (pattern[..., 1] * pattern[..., 3]).max() == 0


def test_seam_metric_is_seam_step_over_interior_step():
    ramp = torch.linspace(0, 1, 11)[None, None, :, None].expand(1, 6, 11, 3)
    assert tile_pattern(ramp).seam == pytest.approx(1 / 0.1, rel=1e-4)
    assert tile_pattern(ramp, repeat="vertical").seam == 0
    assert tile_pattern(ramp, repeat="mirror").seam == 0
    assert tile_pattern(torch.ones(1, 1, 1, 3)).seam == 0
    assert tile_pattern(make_smooth_tile(120, 120)).seam < 1.05


def test_pattern_above_pixel_limit_raises_with_its_size():
    with pytest.raises(InputError, match=r"65536x65536.*limit"):
        tile_pattern(torch.zeros(1, 1024, 1024, 3), columns=64, rows=64)


@pytest.mark.parametrize("size", [(14, 9), (50, 77)])
def test_resizing_a_tile_equals_resizing_the_pattern(size):
    tile, repeat = make_noise(1, 3, 30, 23), Repeat(drop=Fraction(1, 2))
    pattern = read_pattern_window(tile, repeat, range(-30, 60), range(-23, 46))
    height, width = size
    expected = resize_image(pattern, (3 * height, 3 * width))[..., height:-height, width:-width]
    torch.testing.assert_close(resize_image(tile, size, repeat), expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    ("size", "expected"),
    [
        ({"width": 2.54, "height": 1, "dpi": 254}, (100, 254)),
        ({"width": 0.5, "units": "in"}, (3 * 20, 150)),
        ({"width": 2, "units": "in", "dpi": 37.5}, (3 * 20, 75)),
        ({"width": 7, "height": 95, "units": "px"}, (95, 7)),
        ({"height": 10, "units": "mm", "dpi": 127}, (50, 3 * 30)),
    ],
)
def test_pattern_fills_a_physical_size_and_preserves_alpha(size, expected):
    tile = make_noise(1, 20, 30, 4)
    full_pattern = tile_pattern(tile, repeat="half-drop", columns=9, rows=5).pattern
    filled = tile_pattern(tile, repeat="half-drop", **size).pattern
    assert torch.equal(filled, full_pattern[:, : expected[0], : expected[1]])


@pytest.mark.parametrize("repeat", WRAPPING_LAYOUTS)
def test_resized_tile_matches_the_analytic_pattern(repeat):
    for source_size, size in zip(
        generate_tile_sizes(repeat, 3, 90, 200), generate_tile_sizes(1, 3, 70, 500), strict=True
    ):
        target_size = {"height": size[0], "width": size[1], "units": "px"}
        error = (
            resize_repeat(make_wave_tile(source_size, repeat), repeat=repeat, **target_size)
            - make_wave_tile(size, repeat)
        )[0]
        _, _, wraps_y, wraps_x = WRAPPING_LAYOUTS[repeat]
        error = error if wraps_y else error[12:-12]
        assert (error if wraps_x else error[:, 12:-12]).abs().max() < 0.5 / 255


def test_resize_repeat_converts_and_validates_physical_sizes():
    tile = make_noise(1, 3, 600, 3)
    assert resize_repeat(tile, width=64, dpi=300).shape == (1, 38, 7559, 3)
    assert resize_repeat(tile, width=0, height=0.1, units="in", dpi=60).shape == (1, 6, 1200, 3)
    with pytest.raises(InputError, match="width and height are both 0"):
        resize_repeat(tile, width=0)
    with pytest.raises(InputError, match=r"118110x118110.*limit"):
        resize_repeat(tile, width=1000, height=1000)


def test_resize_does_not_leak_transparent_colors():
    tile = torch.tensor([0.0, 1, 0, 0]).repeat(1, 20, 20, 1)
    tile[:, :7, 5:12] = torch.tensor([1.0, 0, 0, 1])
    larger = resize_repeat(tile, width=53, units="px")
    assert larger[..., 3].max() == 1
    assert (larger[..., 1] * larger[..., 3]).max() == 0
