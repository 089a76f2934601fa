"""Format-1 weights give the images that release 0.1.0 gave. Never regenerate these goldens."""

import numpy as np
import pytest
import torch
from format_1 import write_format_1_weights
from images import ROOT, compute_mae, load_sample
from PIL import Image

from styleloom import InputError, load_model, pattern_mask, stylize
from styleloom.core.lite_v1 import analysis

MAX_MEAN_ERROR = 0.25  # In 8-bit levels. Zeroing any layer's weights causes at least twice this.
SIZE = (96, 128)


def make_ramp_mask():
    return torch.linspace(-1, 2, SIZE[1]).clamp(0, 1).expand(1, *SIZE)


def run_stylize(model, content_size=SIZE, style_size=(256, 320), **settings):
    content = load_sample("content_castle", content_size)
    style = load_sample("style_van_gogh_starry_night", style_size)
    return stylize(content, style, model, **{"stroke_scale": 4.0} | settings)


CASES = {
    "default": run_stylize,
    "half_drop": lambda model: run_stylize(model, repeat="half-drop", outline_strength=1.0, seed=7),
    "mask": lambda model: run_stylize(model, mask=make_ramp_mask(), strength=0.6, keep_color=0.5),
    "pattern_mask": lambda model: run_stylize(model, pattern_mask=make_ramp_mask(), strength=1.5),
    "print": lambda model: run_stylize(model, (300, 400), (1024, 1024), outline_strength=0.9)[
        :, 100:196, 200:328
    ],
    "learned_outlines": lambda model: pattern_mask(
        load_sample("content_castle", SIZE), method="learned", width=1, model=model
    ),
}


@pytest.fixture(scope="module")
def format_1_model(tmp_path_factory):
    path = write_format_1_weights(tmp_path_factory.mktemp("weights") / "format-1.safetensors")
    return load_model(path, dtype=torch.float32)


def compute_golden_error(name, image):
    expected = np.asarray(Image.open(ROOT / f"tests/golden/format_1_{name}.png"), np.float32)
    return np.abs((image[0] * 255).round().numpy() - expected).mean()


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_output_matches_golden_image(format_1_model, name):
    assert compute_golden_error(name, CASES[name](format_1_model)) <= MAX_MEAN_ERROR


@pytest.mark.slow
def test_uncached_working_image_matches_golden_image(format_1_model, monkeypatch):
    monkeypatch.setattr(analysis, "MAX_CACHED_PIXELS", 0)
    image = CASES["mask"](format_1_model)
    assert compute_golden_error("uncached", image) <= MAX_MEAN_ERROR
    monkeypatch.setattr(analysis, "BLOCK_SIDE", 96)
    assert compute_mae(CASES["mask"](format_1_model), image) < 0.1 / 255


def test_draft_equals_standard(format_1_model):
    assert torch.equal(run_stylize(format_1_model, quality="draft"), run_stylize(format_1_model))


def test_pooled_references_are_refused(format_1_model, content_image, style_image):
    styles = style_image.repeat(2, 1, 1, 1)
    with pytest.raises(InputError, match=r"style_batch is pooled.*litestylefusion\.safetensors"):
        stylize(content_image, styles, format_1_model, style_batch="pooled")
