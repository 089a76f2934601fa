"""Each operation's output equals a stored image.

After an intended change, run this file with `--update-golden` and look at the differences.
"""

from functools import cache, partial

import numpy as np
import pytest
import torch
from images import ROOT, load_sample
from PIL import Image

import styleloom

GOLDEN_DIRECTORY = ROOT / "tests/golden"
SIZE = (72, 96)
# In 8-bit levels. Processors round differently, which can move a stroke or an ink boundary.
MAX_MEAN_ERROR = 0.25
# Hard attention turns a rounding error into other strokes in part of the image.
MAX_REPLACED_FRACTION = 0.3

load_sample = cache(load_sample)


def load_content(name="castle", size=SIZE):
    return load_sample(f"content_{name}", size)


def load_style(name="van_gogh_starry_night", size=(256, 320)):
    return load_sample(f"style_{name}", size)


def make_ramp_mask():
    return torch.linspace(-1, 2, SIZE[1]).clamp(0, 1).expand(1, *SIZE)


def make_cutout():
    return torch.cat([load_content(), make_ramp_mask()[..., None]], 3)


def make_regions():
    mask = (torch.arange(SIZE[0]) < 30).float()[:, None].expand(SIZE)
    return styleloom.style_region(load_style("klimt_the_kiss"), mask=mask)


def make_clip():
    scene = load_content("lake", (72, 104))
    return torch.cat([scene[:, :, 2 * index :][:, :, :96] for index in range(3)])


def make_tile():
    return load_style("morris_wandle", SIZE)


def reduce_tile():
    return styleloom.reduce_colors(make_tile(), colors=4)


def crop_tinted_padding():
    padded, padding = styleloom.repeat_pad(make_tile(), repeat="half-drop", margin=16)
    return styleloom.repeat_crop(padded * torch.linspace(0.8, 1, padded.shape[2])[:, None], padding)


# Each takes a stylizer that is bound to its model and style.
STYLIZER_CASES = {
    "default": lambda run: run(load_content()),
    "low_strength": lambda run: run(load_content(), strength=0.4),
    "half_drop": lambda run: run(load_content("street"), repeat="half-drop"),
    "mask": lambda run: run(load_content(), mask=make_ramp_mask(), invert_mask=True),
    "alpha": lambda run: run(make_cutout()),
    "regions": lambda run: run(load_content(), regions=make_regions(), mask=make_ramp_mask()),
    "video": lambda run: run(make_clip(), video="follow-motion")[-1:],
    "large": lambda run: run(load_content(size=(1000, 1100)))[:, 400:496, 850:946],
}
PAINTERLY_SETTINGS = {
    "controls": {"stroke_scale": 2.0, "keep_color": 0.5, "seed": 7, "outline_strength": 1.0},
    "pattern_mask": {"pattern_mask": make_ramp_mask(), "strength": 1.5},
}
PHOTO_SETTINGS = {
    "low_threshold": {"threshold": 0.3, "keep_brightness": 0.5},
    "high_threshold": {"threshold": 0.95},
    "auto_threshold": {"auto_threshold": True},
}
OPERATION_CASES = {
    "mask_auto": lambda: styleloom.pattern_mask(load_content(), width=1),
    "mask_manual": lambda: styleloom.pattern_mask(load_content(), method="manual", feather=1.0),
    "mask_learned": lambda: styleloom.pattern_mask(load_content(), method="learned", width=1),
    "tile": lambda: styleloom.tile_pattern(make_tile()[:, :25, :32], repeat="third-drop").pattern,
    "tile_unit": lambda: styleloom.tile_pattern(make_tile()[:, :36, :48], repeat="mirror").unit,
    "seamless": lambda: styleloom.make_seamless(load_content("lake"), repeat="half-brick"),
    "symmetry": lambda: styleloom.wallpaper_symmetry(make_tile(), group="p4g", size=96),
    "symmetry_motif": lambda: styleloom.wallpaper_symmetry(
        load_content("butterfly_motif", (96, 96)), group="p6", size=128
    ),
    "keep_symmetry": lambda: styleloom.keep_symmetry(make_tile(), group="pgg"),
    "resize": lambda: styleloom.resize_repeat(make_cutout(), width=110, units="px"),
    "pad": lambda: styleloom.repeat_pad(make_tile(), repeat="half-drop", margin=8)[0],
    "crop": crop_tinted_padding,
    "reduce": lambda: reduce_tile().image,
    "separation": lambda: reduce_tile().separations[1:2],
    "dither": lambda: (
        styleloom.reduce_colors(load_content(), inks="#fff #28a #000", dither=True, dpi=72).image
    ),
    "colorway": lambda: styleloom.colorway(reduce_tile().image, rotate=1).image,
    "colorway_tonal": lambda: styleloom.colorway(make_tile(), picture=load_style()).image,
}


@pytest.fixture
def assert_matches_golden(request):
    def compare_image(name, image, ignored_fraction=0):
        levels = (image[0] * 255).round().byte().numpy()
        path = GOLDEN_DIRECTORY / f"{name}.png"
        if request.config.getoption("--update-golden"):
            Image.fromarray(levels).save(path, optimize=True)
        expected = np.asarray(Image.open(path), np.float32)
        assert levels.shape == expected.shape
        errors = np.sort(np.abs(levels - expected), None)
        assert errors[: round((1 - ignored_fraction) * len(errors))].mean() <= MAX_MEAN_ERROR

    return compare_image


@pytest.mark.parametrize("case", [*STYLIZER_CASES, *PAINTERLY_SETTINGS])
def test_stylize_matches_golden_image(assert_matches_golden, model, case):
    style = load_style(size=(1024, 1280)) if case == "large" else load_style()
    run = partial(styleloom.stylize, style=style, model=model, **PAINTERLY_SETTINGS.get(case, {}))
    image = STYLIZER_CASES.get(case, STYLIZER_CASES["default"])(run)
    assert_matches_golden(f"stylize_{case}", image, MAX_REPLACED_FRACTION)


@pytest.mark.parametrize("case", [*STYLIZER_CASES, *PHOTO_SETTINGS])
def test_stylize_photo_matches_golden_image(assert_matches_golden, photo_model, case):
    settings = {"style": load_content("lake", (192, 256))} | PHOTO_SETTINGS.get(case, {})
    run = partial(styleloom.stylize_photo, model=photo_model, **settings)
    image = STYLIZER_CASES.get(case, STYLIZER_CASES["default"])(run)
    assert_matches_golden(f"photo_{case}", image)


@pytest.mark.parametrize("case", OPERATION_CASES)
def test_operation_matches_golden_image(assert_matches_golden, case):
    assert_matches_golden(case, OPERATION_CASES[case]())


@pytest.mark.parametrize("file_format", ["png", "tiff-16", "jpeg", "screens-png", "screens-tiff"])
def test_print_files_match_golden_image(assert_matches_golden, tmp_path, file_format):
    image = styleloom.reduce_colors(make_cutout(), colors=3).image
    files, _ = styleloom.save_for_print(image, tmp_path, format=file_format)
    pages = [np.asarray(Image.open(path).convert("RGBA")) for path in files]
    assert_matches_golden(f"print_{file_format}", torch.from_numpy(np.hstack(pages))[None] / 255)
