"""Mask refinement at a straight edge between two colors."""

import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from styleloom.core.image.repeat import NO_REPEAT
from styleloom.core.masks.refine import apply_guided_filter, refine_masks

SIDE = 64
edge_columns = st.integers(24, 40)


def make_step(edge_column):
    return (torch.arange(SIDE) < edge_column).float().expand(1, 1, SIDE, SIDE)


def make_image(edge_column):
    left_color, right_color = torch.tensor([[0.8, 0.2, 0.1], [0.1, 0.4, 0.9]])[..., None, None]
    return right_color.lerp(left_color, make_step(edge_column))


@settings(max_examples=15)
@given(edge_columns, st.sampled_from([-3, -2, 2, 3]), st.floats(0.2, 1))
def test_offset_mask_moves_to_image_edge_and_keeps_its_maximum(edge_column, offset, max_value):
    image = make_image(edge_column)
    (coefficients,) = refine_masks(image, max_value * make_step(edge_column + offset), NO_REPEAT)
    refined = apply_guided_filter(max_value, coefficients, image)
    assert (refined / max_value - make_step(edge_column)).abs().max() < 0.1


@settings(max_examples=10)
@given(edge_columns)
def test_accurate_empty_and_full_masks_are_not_refined(edge_column):
    masks = torch.cat([make_step(edge_column), make_step(0), make_step(SIDE)], 1)
    assert refine_masks(make_image(edge_column), masks, NO_REPEAT) == [None] * 3
