"""Properties of the infinite pattern that a tile generates in each layout."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from images import make_noise

from styleloom.core.image.repeat import REPEATS, read_pattern_window
from styleloom.core.image.windows import crop_window, expand_range, offset_window

pytestmark = pytest.mark.parametrize("layout", REPEATS)

tiles = st.builds(make_noise, st.just(1), st.just(4), st.integers(1, 13), st.integers(1, 13))
index_ranges = st.builds(
    lambda start, length: range(start, start + length), st.integers(-40, 40), st.integers(1, 30)
)
windows = st.tuples(index_ranges, index_ranges)


def shift_range(indices, offset):
    return range(indices.start + offset, indices.stop + offset)


@given(tile=tiles, window=windows, margin=st.integers(1, 20), is_color=st.booleans())
def test_window_equals_crop_of_larger_window(layout, tile, window, margin, is_color):
    outer_window = tuple(expand_range(indices, margin) for indices in window)
    actual, outer = (
        read_pattern_window(tile, REPEATS[layout], *x, is_color=is_color)
        for x in (window, outer_window)
    )
    torch.testing.assert_close(actual, crop_window(outer, *offset_window(window, outer_window)))


@given(tile=tiles, window=windows, y_count=st.integers(-3, 3), x_count=st.integers(-3, 3))
def test_pattern_is_periodic_in_its_unit(layout, tile, window, y_count, x_count):
    repeat, (rows, columns) = REPEATS[layout], window
    # A border or a plain image is reflected outside its unit, so that axis has a period of 2.
    y_tiles = repeat.unit_tile_counts[0] if repeat.wraps_y or repeat.mirrored else 2
    x_tiles = repeat.unit_tile_counts[1] if repeat.wraps_x or repeat.mirrored else 2
    actual = read_pattern_window(
        tile,
        repeat,
        shift_range(rows, y_count * y_tiles * tile.shape[2]),
        shift_range(columns, x_count * x_tiles * tile.shape[3]),
    )
    torch.testing.assert_close(actual, read_pattern_window(tile, repeat, rows, columns))


@given(window=windows)
def test_each_pixel_comes_from_the_coordinates_that_the_layout_defines(layout, window):
    repeat, height, width = REPEATS[layout], 12, 6  # Every offset is an integer at this size.
    tile = make_noise(1, 1, height, width)
    y, x = torch.meshgrid(*(torch.tensor(indices) for indices in window), indexing="ij")
    y, x = y - x // width * int(repeat.drop * height), x - y // height * int(repeat.slide * width)
    y, x = (
        torch.where((index // length % 2 == 0) | wraps, index, -1 - index) % length
        for index, length, wraps in (
            (y, height, repeat.wraps_y),
            (x, width, repeat.wraps_x),
        )
    )
    assert torch.equal(read_pattern_window(tile, repeat, *window), tile[..., y, x])
