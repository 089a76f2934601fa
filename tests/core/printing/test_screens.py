import cv2
import numpy as np
import pytest
import torch
from PIL import Image
from psd_tools import PSDImage

from styleloom import InputError, colorway, save_for_print, tile_pattern
from styleloom.core.image.repeat import LAYOUTS, pad_tile

COLORS = np.array([(250, 240, 220), (230, 180, 60), (180, 50, 40), (20, 40, 80)], np.uint8)
INKS = "Ecru #FAF0DC, Ochre #E6B43C, 茜色 #B43228, Индиго #142850"
DPI_10_PX_PER_MM = 254


def create_labels(height=41, width=37):
    blocks = np.random.default_rng(0).integers(0, 4, (6, 6), np.uint8)
    return cv2.resize(blocks, (width, height), interpolation=cv2.INTER_NEAREST)


def create_image(labels):
    return torch.from_numpy(COLORS[labels])[None] / 255


def save_screens(labels, directory, **settings):
    defaults = {"format": "screens-png", "dpi": DPI_10_PX_PER_MM, "inks": INKS, "ground": "Ecru"}
    return save_for_print(create_image(labels), directory, **defaults | settings).files


def read_mask(path):
    return ~np.asarray(Image.open(path))


@pytest.mark.parametrize("repeat", LAYOUTS)
def test_trapped_screens_recombine_to_the_image(tmp_path, repeat):
    labels, order = create_labels(), [3, 1, 2]
    indexed, *films = save_screens(
        labels, tmp_path, print_order="индиго, #E6B43C", trap_mm=0.3, repeat=repeat
    )
    cloth = np.zeros_like(labels)
    for label, film in zip(order, films, strict=True):
        cloth[read_mask(film)] = label
    assert (cloth == labels).all()
    assert (np.asarray(Image.open(indexed).convert("RGB")) == COLORS[labels]).all()
    assert read_mask(films[0]).sum() > (labels == 3).sum()
    assert (read_mask(films[-1]) == (labels == 2)).all()


@pytest.mark.parametrize("repeat", LAYOUTS)
def test_tile_gets_the_screens_of_its_pattern(tmp_path, repeat):
    labels, margin = create_labels(), 60
    labels[20, :], labels[:, 0] = 3, 2
    layout = LAYOUTS[repeat].round_to_pixels(*labels.shape)
    pattern = pad_tile(torch.from_numpy(labels)[None, None], layout, margin)[0, 0].numpy()
    settings = {"trap_mm": 0.3, "min_line_mm": 0.3}
    films = save_screens(labels, tmp_path, repeat=repeat, **settings)[1:]
    expected_films = save_screens(pattern, tmp_path, **settings)[1:]
    for film, expected in zip(films, expected_films, strict=True):
        assert (read_mask(film) == read_mask(expected)[margin:-margin, margin:-margin]).all()


def test_trap_has_its_width_and_stops_at_bare_cloth(tmp_path):
    labels = np.array([[3] * 8 + [1] * 4 + [0] + [3] * 8]).repeat(8, 0)
    _, ochre, _ = save_screens(labels, tmp_path, trap_mm=0.3)
    assert np.flatnonzero(read_mask(ochre)[0]).tolist() == list(range(5, 12))


@pytest.mark.parametrize(("line", "background"), [(3, 0), (0, 3), (1, 2)])
@pytest.mark.parametrize("width", [4, 5])
def test_hairlines_are_widened_and_specks_removed(tmp_path, line, background, width):
    labels = np.full((80, 80), background)
    labels[10], labels[30:40], labels[60, 60] = line, line, line
    indexed, *_ = save_screens(labels, tmp_path, min_line_mm=width / 10)
    is_line = (np.asarray(Image.open(indexed).convert("RGB")) == COLORS[line]).all(2)
    assert (is_line[:20].sum(0) == width).all()
    assert (is_line[20:] == (np.arange(20, 80) // 10 == 3)[:, None]).all()


def test_colorway_names_and_values_reach_the_screens(tmp_path):
    palette = "Chalk #FFFFFF, Sky/Sea #A9BCC4, 藍 #5F87A3, Navy #15233B"
    result = colorway(create_image(create_labels()), palette=palette)
    files, _ = save_for_print(
        result.image, tmp_path, format="screens-tiff", inks=", ".join(result.inks), ground="#fefefe"
    )
    suffixes = [path.stem.removeprefix("StyleLoom_00001") for path in files]
    assert suffixes == ["", "_01_Sky_Sea_A9BCC4", "_02_藍_5F87A3", "_03_Navy_15233B"]


def test_auto_ground_is_the_ink_with_most_coverage(tmp_path):
    labels = np.array([[0, 1, 3, 3]])
    films = save_screens(labels, tmp_path, inks="", ground="auto", print_order="dark to light")[1:]
    assert [film.stem[-9:] for film in films] == ["01_E6B43C", "02_FAF0DC"]


@pytest.mark.slow
def test_marks_are_outside_the_repeat_and_match_in_films_and_psd(tmp_path):
    labels = create_labels()
    _, *films, psd = save_screens(labels, tmp_path, format="screens-psd", marks=True, dpi=127)
    masks, inside = [read_mask(film) for film in films], np.s_[75:116, 75:112]  # 15 mm margins.
    for label, mask in enumerate(masks, 1):
        assert (mask[inside] == (labels == label)).all()
        assert mask[:75].any()
        assert (mask[:75] == masks[0][:75]).all()
        assert (mask & (sum(masks) == 1))[116:].any()  # Its own label.

    # Pillow's reader is independent of the library that wrote the file.
    assert (np.asarray(Image.open(psd))[inside] == COLORS[labels]).all()
    document = PSDImage.open(psd)
    for color, mask, layer in zip(COLORS[1:], masks, list(document)[1:], strict=True):
        pixels = np.asarray(layer.topil(apply_icc=False))
        assert (pixels[..., :3] == color).all()
        assert (pixels[..., 3] == 255 * mask).all()
    assert [layer.name for layer in document][2:] == ["2/3 茜色: #B43228", "3/3 Индиго: #142850"]
    assert document.image_resources.get_data(1005).horizontal == 127 * 2**16


@pytest.mark.parametrize("repeat", ["half-drop", "half-brick", "third-drop"])
def test_unit_of_an_odd_sized_tile_keeps_its_inks(tmp_path, repeat):
    unit = tile_pattern(create_image(create_labels()), repeat=repeat).unit
    assert len(save_for_print(unit, tmp_path, format="screens-png").files) == 1 + len(COLORS)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"ground": "Linen"}, "ground contains 'Linen'.*Ecru: #FAF0DC"),
        ({"ground": "#00FF00"}, "near no ink"),
        ({"ground": "Ecru, Ochre"}, "name one color"),
        ({"print_order": "Ochre, ochre"}, "list each ink once"),
        ({"print_order": None}, "print_order is None"),
        ({"inks": "#fff #000"}, "inks lacks"),
        ({"trap_mm": -1}, "trap_mm is -1"),
        ({"min_line_mm": 3, "dpi": 2400}, "min_line_mm is 3, or 283 px"),
        ({"inks": INKS.replace("Ochre", "a\U0010fffd"), "marks": True}, "No installed font"),
    ],
)
def test_invalid_setting_raises_and_leaves_no_files(tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        save_screens(create_labels(), tmp_path, **settings)
    assert not list(tmp_path.iterdir())
