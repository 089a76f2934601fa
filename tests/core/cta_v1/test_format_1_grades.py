"""Format-1 weights give the images that release 0.1.0 gave. Never regenerate these goldens."""

import pytest
import torch
from format_1 import write_format_1_weights
from images import ROOT, compute_mae, load_sample

from styleloom import load_model, read_image, stylize_photo

pytestmark = pytest.mark.slow

CASES = {
    "default": {},
    "low_threshold": {"threshold": 0.4, "strength": 0.7, "keep_brightness": 0.3},
    "high_threshold": {"threshold": 0.95},
    "half_drop": {"repeat": "half-drop", "auto_threshold": True},
}


@pytest.fixture(scope="module")
def format_1_model(tmp_path_factory):
    path = tmp_path_factory.mktemp("weights") / "format-1.safetensors"
    return load_model(write_format_1_weights(path, "cta"))


def load_pair():
    return [load_sample(name, (72, 96)) for name in ("content_castle", "content_lake")]


@pytest.mark.parametrize("name", CASES)
def test_output_matches_golden_image(format_1_model, name):
    result = stylize_photo(*load_pair(), format_1_model, **CASES[name])
    expected = read_image(ROOT / f"tests/golden/format_1_photo_{name}.png")
    assert compute_mae((result * 255).round() / 255, expected) < 0.2 / 255


def test_second_pooled_reference_changes_the_output(format_1_model):
    content, style = load_pair()
    styles = torch.cat([style, style.flip(3)])
    pooled = stylize_photo(content, styles, format_1_model, style_batch="pooled")
    assert compute_mae(pooled, stylize_photo(content, style, format_1_model)) > 2 / 255
