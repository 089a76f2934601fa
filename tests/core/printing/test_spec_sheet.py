import re

import numpy as np
import pypdfium2
import pytest
import torch
from images import make_noise

from styleloom import InputError, spec_sheet
from styleloom.core.inks import fonts
from styleloom.core.printing import mockups

POINTS_PER_MM = 72 / 25.4
INKS = "生成り #FFFFFF, Żółć {nb} #FF0000"


@pytest.fixture(autouse=True)
def _shrink_mockups(monkeypatch):
    monkeypatch.setattr(mockups, "MOCKUP_PIXELS", 100)


def create_tile():
    """80 x 60 px of white, with a red rectangle of 40 x 30."""
    tile = torch.ones(1, 60, 80, 3)
    tile[:, 10:40, 10:50, 1:] = 0
    return tile


def open_page(path):
    document = pypdfium2.PdfDocument(path)
    assert len(document) == 1
    return document[0]


@pytest.mark.slow
@pytest.mark.parametrize(("paper", "pixel_mm"), [("fit", 1), ("fit", 5), ("letter", 1), ("A3", 2)])
def test_repeat_and_ruler_are_at_true_scale(tmp_path, paper, pixel_mm):
    (path,), report = spec_sheet(create_tile(), tmp_path, dpi=25.4 / pixel_mm, paper=paper)
    page = open_page(path)
    pixels = np.asarray(page.render(2 / pixel_mm / POINTS_PER_MM).to_pil().convert("RGB"))
    is_red = (pixels[..., 0] > 200) & (pixels[..., 1] < 128)
    top, left = np.argwhere(is_red)[0]
    size = is_red[top:, left + 5].argmin(), is_red[top + 5, left:].argmin()
    assert size == pytest.approx((60, 80), abs=1.5)
    assert "part of the repeat" not in report

    text = page.get_textpage()
    numbers = re.search(r"cm (\d) \d (\d)", text.get_text_range())
    first, last = (sum(text.get_charbox(numbers.start(x), loose=True)[::2]) / 2 for x in (1, 2))
    expected_mm = 10 * (int(numbers[2]) - int(numbers[1]))
    assert (last - first) / POINTS_PER_MM == pytest.approx(expected_mm, abs=0.05)


@pytest.mark.slow
def test_facts_names_and_colorways_are_text(tmp_path):
    (path,), report = spec_sheet(
        create_tile(),
        tmp_path,
        dpi=10,
        repeat="half-drop",
        title="Роза 장미",
        inks=INKS,
        ground="auto",
        paper="A4",
        palettes=["Night #101010, שמים #A9BCC4", ""],
        colorways=[1 - create_tile()],
    )
    text = open_page(path).get_textpage().get_text_range()
    expected = (
        "Роза 장미|10 DPI|20.32 x 15.24 cm|8.00 x 6.00 in|half-drop, offset 7.62 cm|生成り|"
        "Żółć {nb}|Cloth, 75.0%|Screen 1, 25.0%|Night|#A9BCC4|#00FFFF|Cushion|Wall"
    )
    assert [phrase for phrase in expected.split("|") if phrase not in text] == []
    assert set("שמים") <= set(text)
    assert "part of the repeat" in report


@pytest.mark.slow
@pytest.mark.parametrize(
    ("shape", "settings"),
    [
        ((1, 1, 1, 1), {"dpi": 9600, "repeat": "horizontal"}),
        ((2, 9, 7, 4), {"dpi": (300, 150), "repeat": "third-drop", "ground": "#abc"}),
        ((1, 300, 5, 3), {"dpi": 1, "repeat": "mirror", "palettes": ["#123"]}),
    ],
)
def test_extreme_tiles_give_one_valid_page_each(tmp_path, shape, settings):
    fractions = []
    files, _ = spec_sheet(make_noise(*shape), tmp_path, progress=fractions.append, **settings)
    assert [max(open_page(path).get_size()) <= 14401 for path in files] == [True] * shape[0]
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1


@pytest.mark.slow
def test_without_system_fonts_ascii_is_drawn_and_other_text_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(fonts, "_list_system_fonts", list)
    with pytest.raises(InputError, match="No installed font has the characters 'é'"):
        spec_sheet(create_tile(), tmp_path, title="Rosé")
    (path,), _ = spec_sheet(create_tile(), tmp_path, title="Rose garden")
    assert "Rose garden" in open_page(path).get_textpage().get_text_range()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"paper": "A9"}, "paper is 'A9'"),
        ({"title": 3}, "title is 3"),
        ({"palettes": ["#fff"] * 10}, "11 colorways"),
        ({"colorways": [None]}, "colorways is a NoneType"),
        ({"filename_prefix": "../x"}, "outside the output directory"),
        ({"title": "\U0010fffd"}, "No installed font"),
    ],
)
def test_invalid_setting_raises_and_leaves_no_files(tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        spec_sheet(create_tile(), tmp_path, **settings)
    assert not list(tmp_path.iterdir())
