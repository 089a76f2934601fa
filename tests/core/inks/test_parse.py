import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from images import make_noise

from styleloom import InputError, colorway, reduce_colors
from styleloom.core.inks.codes import MAX_INKS, format_hex_codes
from styleloom.core.inks.parse import parse_inks

PACKED_COLORS = st.integers(0, 0xFFFFFF)
CODE_TEMPLATES = st.sampled_from(
    [
        "#{0:06X}",
        "{0:06x}",
        "0x{0:06X}",
        "#{0:06x}ff",
        "'#{0:06x}'",
        "rgb({1}, {2}, {3})",
        "RGB({1} {2} {3})",
        "rgba({1},{2},{3},1)",
        "({1}, {2}, {3})",
    ]
)
SEPARATORS = st.sampled_from([" ", ", ", ",", ";", "\r\n", "\t", " | ", "\u00a0", "\uff0c"])
# Uniformly random text rarely gets past the tokenizer, so also combine parts of valid codes.
CODE_FRAGMENTS = st.sampled_from(
    [*"#(),.%/+- 019af\u0663\u00b2", "rgb(", "0x", "255", "256", "1d3557", "#fff "]
)
COMPONENTS = st.integers(-2, 300).map(str) | st.text("0159.%-+", max_size=5)


@pytest.mark.parametrize(
    ("inks", "message"),
    [
        ("#12345", "inks contains '#12345'"),
        ("red", "inks contains 'red'"),
        ("#123 " * 33, "at most 32"),
    ],
)
def test_invalid_codes_raise_with_the_token(inks, message):
    with pytest.raises(InputError, match=message):
        reduce_colors(make_noise(1, 4, 4, 3), inks=inks)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("#1d3557, #e63946, fff", "#1D3557 #E63946 #FFFFFF"),
        ("000, fff, 080, 123456", "#000000 #FFFFFF #008800 #123456"),
        ("333 666 999", "#333333 #666666 #999999"),
        ("#200, #130, #140,", "#220000 #113300 #114400"),
        ("rgb(200, 130, 140), RGB (0 0 255)", "#C8828C #0000FF"),
        ("[(200, 130, 140), (1, 2, 3)]", "#C8828C #010203"),
        ("rgba(200,130,140,1); rgb(100% 0% 20%)", "#C8828C #FF0033"),
        ("\u201c#1d3557\u201d,\u00a0'0xE63946'\uff0c#A8DADCFF", "#1D3557 #E63946 #A8DADC"),
    ],
)
def test_ink_code_formats_are_parsed(text, expected):
    assert reduce_colors(make_noise(1, 4, 4, 3), inks=text).inks == expected.split()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("200, 130, 140", r"rgb\(200, 130, 140\)"),
        ("#fff 111 111 111", r"rgb\(111, 111, 111\)"),
        ("[29, 53, 87]", r"rgb\(29, 53, 87\)"),
        ("186, 286", "number '186'"),
        ("rgb(300, 0, 0)", "0 to 255"),
        ("rgb(0.8, 0.5, 0.5)", "0 to 255"),
        ("rgba(200, 130, 140, 0.5)", "no transparency"),
        ("hsl(200, 100, 100)", r"'hsl\(200, 100, 100\)'"),
        ("rgb(200, 130, 140", r"rgb\(200, 130, 140\)"),
        ("0xfff", "'0xfff'"),
    ],
)
def test_ambiguous_codes_raise_with_the_cause(text, message):
    with pytest.raises(InputError, match=f"palette contains .*{message}"):
        colorway(make_noise(1, 4, 4, 3), palette=text)


@given(st.lists(PACKED_COLORS, max_size=MAX_INKS), st.data())
def test_colors_round_trip_in_any_mix_of_formats(expected, data):
    text = "".join(
        data.draw(CODE_TEMPLATES).format(color, *color.to_bytes(3)) + data.draw(SEPARATORS)
        for color in expected
    )
    inks = parse_inks("inks", text)
    assert inks.tolist() == expected
    assert parse_inks("inks", ", ".join(format_hex_codes(inks))).tolist() == expected


@given(st.text("0123456789abcdefABCDEF", min_size=3, max_size=3))
def test_short_hex_code_doubles_each_digit(digits):
    red, green, blue = (17 * int(digit, 16) for digit in digits)
    assert parse_inks("inks", f"#{digits}").tolist() == [red << 16 | green << 8 | blue]


@settings(max_examples=300)
@given(
    st.text()
    | st.lists(CODE_FRAGMENTS).map("".join)
    | st.lists(COMPONENTS, min_size=2, max_size=4).map(lambda fields: f"rgb({','.join(fields)})")
)
def test_arbitrary_text_yields_colors_or_an_input_error_that_names_the_parameter(text):
    try:
        inks = parse_inks("palette", text).tolist()
    except InputError as error:
        assert str(error).startswith("palette ")  # noqa: PT017
    else:
        assert len(inks) <= MAX_INKS
        assert all(0 <= ink <= 0xFFFFFF for ink in inks)
