"""Properties of the `--region` parser."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from styleloom import InputError
from styleloom.cli.masks import RegionSpec, parse_region

file_names = st.text(min_size=1).filter(lambda name: name != "-")
mask_names = st.none() | file_names
weights = st.floats(allow_nan=False)


@given(file_names, mask_names, weights, mask_names)
def test_arguments_round_trip_and_omitted_ones_take_defaults(style, mask, weight, style_mask):
    arguments = [style, mask or "-", repr(weight), style_mask or "-"]
    values = [Path(style), mask and Path(mask), weight, style_mask and Path(style_mask)]
    defaults = [None, None, 1.0, None]
    for count in range(1, 5):
        assert parse_region(arguments[:count]) == RegionSpec(*values[:count], *defaults[count:])


@given(
    st.lists(st.just("1") | file_names, min_size=5, max_size=8)
    | st.tuples(file_names, file_names, file_names.map("{}.png".format)).map(list)
)
def test_extra_arguments_or_non_numeric_weight_are_rejected_and_quoted(arguments):
    with pytest.raises(InputError) as raised:
        parse_region(arguments)
    assert f"--region {' '.join(arguments)}" in str(raised.value)
