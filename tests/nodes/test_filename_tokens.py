from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from styleloom.nodes.filename_tokens import MAX_VALUE_BYTES, expand_tokens, get_widget_values

PROMPT = {
    "1": {"class_type": "KSampler", "inputs": {"seed": 7, "cfg": 8.0, "model": ["2", 0]}},
    "2": {"class_type": "Text", "inputs": {"text": "../a:b%width%."}, "_meta": {"title": "My (1)"}},
    "3": {"class_type": "KSampler", "inputs": {"seed": 9, "text": "é" * 200}},
}
WORKFLOW = {"nodes": [{"id": 3, "properties": {"Node name for S&R": "Refiner"}}]}
TIME = datetime(2027, 3, 4, 15, 6, 7)

literals = st.text(st.characters(exclude_characters="%"))


@pytest.mark.parametrize(
    ("prefix", "expected"),
    [
        ("%date:yyyy-MM-dd%/%date:yy.M.d hhmmss%", "2027-03-04/27.3.4 150607"),
        ("%date:hh:mm%", "15_06"),
        ("%year%%month%%day%_%hour%%minute%%second%", "20270304_150607"),
        ("%width%x%height%_%batch_num%", "640x480_%batch_num%"),
        ("%KSampler.seed%_%KSampler.cfg%_%Refiner.seed%", "7_8_9"),
        ("%My (1).text%", ".._a_b%width%_"),
        ("%Refiner.text%", "é" * 40),
        ("100% cotton %width% %unknown%", "100% cotton 640 %unknown%"),
    ],
)
def test_tokens_expand_as_in_save_image(prefix, expected):
    values = get_widget_values(PROMPT, WORKFLOW)
    assert expand_tokens(prefix, 640, 480, TIME, values) == expected


@given(literals, literals, st.integers(1, 99_999), st.integers(1, 99_999))
def test_text_around_tokens_is_preserved(before, after, width, height):
    prefix = f"{before}%width%x%height%{after}%"
    assert expand_tokens(prefix, width, height, TIME, {}) == f"{before}{width}x{height}{after}%"


@given(st.datetimes(min_value=datetime(1000, 1, 1)))
def test_date_token_matches_time_tokens_and_strftime(time):
    prefixes = "%date:yyyy-MM-dd hhmmss%", "%year%-%month%-%day% %hour%%minute%%second%"
    for prefix in prefixes:
        assert expand_tokens(prefix, 1, 1, time, {}) == time.strftime("%Y-%m-%d %H%M%S")


@given(st.text(), st.text("abc%é ", max_size=30))
def test_node_title_and_widget_value_are_literal(title, value):
    """Neither is interpreted as a regular expression or as another token."""
    token, text = f"{title}.text", f"{value}%width%"
    assert expand_tokens(f"%{token}%", 1, 1, TIME, {token: text}) == text


@given(
    st.lists(st.sampled_from(["..", "/", "\\", ":", "\ud800", "薔" * 30]) | st.text()).map("".join)
)
def test_widget_value_expands_to_one_bounded_path_component(value):
    name = expand_tokens("%Node.text%", 1, 1, TIME, {"Node.text": value})
    assert not set(name) & set('<>:"/\\|?*\0')
    assert name not in (".", "..")
    assert len(name.encode()) <= MAX_VALUE_BYTES + 1  # A reserved name gains an underscore.
