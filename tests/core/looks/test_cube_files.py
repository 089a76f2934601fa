"""Saving and loading .cube files."""

from contextlib import suppress
from itertools import product

import pytest
import torch
from comfy_host import get_host_directory
from hypothesis import given
from hypothesis import strategies as st
from images import make_noise

from styleloom import InputError, apply_look, fit_look, load_look, save_look

COLORS = torch.cat([make_noise(1, 64, 64, 3), make_noise(1, 1, 64, 3).round()], 1)


def create_rows(size):
    """Return a 3D table that rotates the channels. Red varies fastest."""
    levels = [index / (size - 1) for index in range(size)]
    return [(green, blue, red) for blue, green, red in product(levels, repeat=3)]


ROWS = "".join(f"{red} {green} {blue}\n" for red, green, blue in create_rows(2))
SHAPER = "0 0 0\n0.25 0.5 1\n1 1 1\n"
SHAPED = (
    torch.where(COLORS < 0.5, 2 * COLORS, 2 - 2 * COLORS) * torch.tensor([-0.25, 0, 0.5]) + COLORS
)
VARIANTS = {
    "1d": (f"LUT_1D_SIZE 3\n{SHAPER}", SHAPED),
    "largest 1d": (
        "LUT_1D_SIZE 65536\n" + "".join(f"{1 - i / 65535} 0 1\n" for i in range(65536)),
        COLORS * torch.tensor([-1, 0, 0]) + torch.tensor([1, 0, 1]),
    ),
    "domain": (
        f"LUT_3D_SIZE 2\nDOMAIN_MIN -1 0 0.25\nDOMAIN_MAX 1 2 0.75\n{ROWS}",
        ((COLORS - torch.tensor([-1, 0, 0.25])) / torch.tensor([2, 2, 0.5]))
        .clamp(0, 1)
        .roll(-1, 3),
    ),
    "shaper": (
        f"LUT_1D_SIZE 3\nLUT_3D_SIZE 2\nLUT_3D_INPUT_RANGE 0 2\n{SHAPER}{ROWS}",
        SHAPED.roll(-1, 3) / 2,
    ),
    "1d range": ("LUT_1D_SIZE 2\nLUT_1D_INPUT_RANGE -1 3\n0 0 0\n1 1 1", (COLORS + 1) / 4),
}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("looks") / "look.cube"


def apply_ffmpeg_lut(image, path):
    """Run FFmpeg's lut3d filter on 8-bit pixels, with its default interpolation."""
    get_host_directory()
    import av  # Installed with the host.

    frame = av.VideoFrame.from_ndarray((image[0] * 255).round().byte().numpy(), format="rgb24")
    graph = av.filter.Graph()
    source = graph.add_buffer(width=frame.width, height=frame.height, format="rgb24", time_base=1)
    graph.link_nodes(
        source, graph.add("lut3d", file=str(path)), graph.add("buffersink")
    ).configure()
    graph.push(frame)
    return torch.from_numpy(graph.pull().to_ndarray(format="rgb24"))[None] / 255


@pytest.mark.slow
def test_saved_look_gives_same_image_here_and_in_ffmpeg(path, content_image):
    look = fit_look(
        content_image, (content_image.roll(1, 3).lerp(content_image, 2) * 1.5 - 0.3).clamp(0, 1)
    )
    save_look(look, path)
    colors = (COLORS * 255).round() / 255
    expected = apply_look(colors, look)
    torch.testing.assert_close(apply_look(colors, load_look(path)), expected)
    assert (apply_ffmpeg_lut(colors, path) - expected).abs().max() < 2 / 255


@pytest.mark.parametrize("name", VARIANTS)
def test_shapers_and_domains_load(path, name):
    text, expected = VARIANTS[name]
    path.write_text(text)
    assert (apply_look(COLORS, load_look(path)) - expected).abs().max() < 0.2 / 255


@pytest.mark.slow
@pytest.mark.parametrize("name", ["domain", "shaper"])
def test_shapers_and_domains_are_saved_for_ffmpeg(path, name):
    text, expected = VARIANTS[name]
    path.write_text(text)
    save_look(load_look(path), path)
    assert (apply_ffmpeg_lut(COLORS, path) - expected).abs().max() < 2 / 255


@pytest.mark.slow
@given(
    size=st.integers(2, 5),
    newline=st.sampled_from(["\n", "\r\n", "\r", " # comment\n\n"]),
    separator=st.sampled_from([" ", "\t", "   "]),
    number_format=st.sampled_from(["g", ".6f", "+.6E"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    title=st.text(st.characters(exclude_characters="\r\n")),
)
def test_formatting_does_not_change_look(
    path, size, newline, separator, number_format, encoding, title
):
    rows = (
        separator.join(f"{value:{number_format}}" for value in row) for row in create_rows(size)
    )
    lines = ["# Exported", f'TITLE "{title}"', f" LUT_3D_SIZE{separator}{size}", *rows]
    path.write_bytes(newline.join(lines).encode(encoding, "replace"))
    assert (apply_look(COLORS, load_look(path)) - COLORS.roll(-1, 3)).abs().max() < 0.2 / 255


@pytest.mark.slow
@given(start=st.integers(0, 200), length=st.integers(0, 9), data=st.binary(max_size=4))
def test_corrupt_file_is_rejected_or_gives_valid_colors(path, start, length, data):
    valid = VARIANTS["shaper"][0].encode()
    path.write_bytes(valid[:start] + data + valid[start + length :])
    with suppress(InputError):
        result = apply_look(COLORS, load_look(path))
        assert 0 <= result.min() <= result.max() <= 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no LUT_3D_SIZE"),
        (f"LUT_3D_SIZE 3\n{ROWS}", "27 rows, and it has 8"),
        ("LUT_3D_SIZE 99999", "LUT_3D_SIZE is '99999'"),
        ("LUT_1D_SIZE 2\n0 0 0\n0,5 1 1", "line 3 is '0,5 1 1'"),
        ("LUT_1D_SIZE 2\n0 0 0\nnan 1 1", "line 3 is 'nan 1 1'"),
        ("LUT_1D_SIZE 2\n0 0\n1 1 1", "line 2 is '0 0'"),
        (f"LUT_3D_SIZE 2\nDOMAIN_MAX 1 0 1\n{ROWS}", "domain"),
    ],
)
def test_invalid_file_error_names_file_and_cause(path, text, message):
    path.write_text(text)
    with pytest.raises(InputError, match=f"look.cube .*{message}"):
        load_look(path)


def test_invalid_paths_are_reported(tmp_path):
    with pytest.raises(InputError, match=r"Cannot read .*missing.cube"):
        load_look(tmp_path / "missing.cube")
    with pytest.raises(InputError, match=r"End the name with \.cube"):
        save_look(fit_look(COLORS, COLORS), tmp_path / "photo.png")
    assert not any(tmp_path.iterdir())
