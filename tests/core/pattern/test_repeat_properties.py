"""Invariants of the public repeat operations, on generated tiles."""

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from images import make_noise, resize_bicubic

from styleloom import reduce_colors, repeat_crop, repeat_pad, resize_repeat, tile_pattern
from styleloom.core.image.repeat import LAYOUTS

LAYOUT_NAMES = st.sampled_from(list(LAYOUTS))
SEEDS = st.integers(0, 2**16)
OFFSETS = st.tuples(st.integers(0, 40), st.integers(0, 40))


@st.composite
def generate_tiles(draw, max_side=24, channel_counts=(1, 3, 4)):
    batch_size = draw(st.integers(1, 2))
    height, width = (draw(st.integers(1, max_side)) for _ in range(2))
    channel_count = draw(st.sampled_from(channel_counts))
    return make_noise(batch_size, height, width, channel_count, seed=draw(SEEDS))


def shift_tile(tile, repeat, y, x):
    """Return the tile of the same pattern whose origin is at (y, x)."""
    height, width = tile.shape[1:3]
    size = {"height": y + height, "width": x + width, "units": "px"}
    return tile_pattern(tile, repeat=repeat, **size).pattern[:, y:, x:]


@pytest.mark.parametrize("repeat", LAYOUTS)
@settings(max_examples=5)
@given(tile=generate_tiles(max_side=150), margin=st.integers(8, 40))
def test_pad_then_crop_is_the_identity(repeat, tile, margin):
    padded, padding = repeat_pad(tile, repeat=repeat, margin=margin)
    assert padded.shape[1] % 64 == padded.shape[2] % 64 == 0
    torch.testing.assert_close(repeat_crop(padded, padding), tile, atol=1e-3, rtol=0)


@given(generate_tiles(), LAYOUT_NAMES)
def test_straight_repeat_of_the_unit_equals_the_pattern(tile, repeat):
    pattern, unit, _ = tile_pattern(tile, repeat=repeat, columns=12, rows=4)
    row_count, column_count = (pattern.shape[axis] // unit.shape[axis] for axis in (1, 2))
    assert torch.equal(pattern, unit.repeat(1, row_count, column_count, 1))
    # Padding renders the pattern from the tile, so it checks the unit independently.
    padded, _ = repeat_pad(tile, repeat=repeat, margin=8)
    height, width = (min(pattern.shape[axis], padded.shape[axis] - 8) for axis in (1, 2))
    torch.testing.assert_close(padded[:, 8:, 8:][:, :height, :width], pattern[:, :height, :width])


@given(
    st.sampled_from(["straight", "half-drop", "half-brick"]),
    st.sampled_from([(1, 2), (2, 1), (2, 3), (3, 2), (1, 3)]),
    OFFSETS,
    SEEDS,
)
def test_resize_commutes_with_shifting_the_tile(repeat, scales, offset, seed):
    # Sizes and offsets are multiples of each scale, so the shift is whole pixels at both sizes.
    source_scale, target_scale = scales
    tile = make_noise(1, 10 * source_scale, 14 * source_scale, 3, seed=seed)
    options = {"repeat": repeat, "width": 14 * target_scale, "units": "px"}
    shifted = shift_tile(tile, repeat, *(source_scale * value for value in offset))
    resized = resize_repeat(tile, **options)
    expected = shift_tile(resized, repeat, *(target_scale * value for value in offset))
    actual = resize_repeat(shifted, **options)
    torch.testing.assert_close(actual, expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("repeat", ["straight", "half-drop", "half-brick"])
@settings(max_examples=5)
@given(offset=OFFSETS, seed=SEEDS, speck_mm=st.sampled_from([0.3, 0.5, 0]))
def test_reduce_colors_commutes_with_shifting_the_tile(repeat, offset, seed, speck_mm):
    tile = resize_bicubic(make_noise(1, 9, 10, 3, seed=seed), (36, 40))
    # The inks are fixed, because automatic selection samples pixels by position.
    options = {
        "inks": "#222 #c33 #3a5 #36c #eee",
        "speck_mm": speck_mm,
        "dpi": 254,
        "repeat": repeat,
    }
    expected = shift_tile(reduce_colors(tile, **options).image, repeat, *offset)
    assert torch.equal(reduce_colors(shift_tile(tile, repeat, *offset), **options).image, expected)


@settings(max_examples=15)
@given(
    generate_tiles(), LAYOUT_NAMES, st.integers(2, 12), st.sampled_from([0, 0.25, 1]), st.booleans()
)
def test_separations_partition_the_printed_pixels(tile, repeat, ink_count, speck_mm, dither):
    reduced = reduce_colors(tile, colors=ink_count, repeat=repeat, speck_mm=speck_mm, dither=dither)
    masks = reduced.separations.unflatten(0, (len(tile), len(reduced.inks)))
    is_printed = tile[..., 3] >= 0.5 if tile.shape[3] == 4 else torch.ones_like(tile[..., 0]).bool()
    assert set(masks.unique().tolist()) <= {0, 1}
    assert torch.equal(masks.sum(1), is_printed.float())
    ink_rgb = torch.tensor([list(bytes.fromhex(code[1:])) for code in reduced.inks]) / 255
    composite = torch.einsum("bkhw,kc->bhwc", masks, ink_rgb)
    assert torch.equal(composite[is_printed], reduced.image[..., :3][is_printed])
