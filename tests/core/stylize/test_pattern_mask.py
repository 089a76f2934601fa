from unittest.mock import patch

import pytest
import torch
from images import load_sample, make_disk, make_noise

from styleloom import InputError, pattern_mask
from styleloom.core.models import model as model_module


@pytest.mark.parametrize("coverage", [0.03, 0.08, 0.2])
@pytest.mark.parametrize("name", ["content_castle", "content_street"])
def test_auto_method_achieves_the_coverage(name, coverage):
    mask = pattern_mask(load_sample(name, (384, 512)), coverage=coverage)
    assert mask.shape == (1, 384, 512)
    assert mask.mean().item() == pytest.approx(coverage, rel=0.1)


def test_noise_in_a_flat_area_is_not_marked():
    assert not pattern_mask(0.5 + 0.04 * make_noise(1, 128, 128, 3), coverage=0.3).any()


@pytest.mark.parametrize("coverage", [0.01, 0.3])
def test_mask_follows_the_contour(coverage):
    radii = (pattern_mask(make_disk(), coverage=coverage)[0].nonzero() - 64.0).norm(dim=1)
    assert len(radii) > 500
    assert (radii - 128 / 3).abs().max() < 3


def test_manual_thresholds_select_edges_by_contrast():
    faint = 0.4 + 0.2 * make_disk()
    assert pattern_mask(faint, method="manual", low=0.02, high=0.05).any()
    assert not pattern_mask(faint, method="manual", low=0.2, high=0.3).any()


def test_width_dilates_and_feather_blurs_the_mask():
    thin, wide = (pattern_mask(make_disk(), method="manual", width=width) for width in (1, 7))
    assert wide.sum() > 4 * thin.sum()
    assert wide.unique().tolist() == [0, 1]
    assert len(pattern_mask(make_disk(), feather=2.0).unique()) > 20


def test_repeat_detects_an_edge_at_the_seam():
    halves = torch.zeros(1, 64, 64, 3)
    halves[:, :, 32:] = 1
    assert not pattern_mask(halves)[..., 0].any()
    assert pattern_mask(halves, repeat="straight")[..., 0].all()


def test_learned_method_loads_shipped_weights_once_per_call_without_a_model(model):
    frames = make_disk(32).expand(2, -1, -1, -1)
    with patch.object(model_module, "load_network", wraps=model_module.load_network) as load:
        pattern_mask(frames)
        pattern_mask(frames, method="learned", model=model)
        assert load.call_count == 0
        for expected_count in (1, 2):
            assert pattern_mask(frames, method="learned").any()
            assert load.call_count == expected_count


def test_single_pixel_has_no_outline():
    assert pattern_mask(torch.ones(2, 1, 1, 1)).tolist() == [[[0]], [[0]]]


@pytest.mark.parametrize(
    ("settings", "parameter_name"),
    [
        ({"method": "sobel"}, "method"),
        ({"method": "manual", "low": 0.5, "high": 0.1}, "low"),
        ({"width": 0}, "width"),
    ],
)
def test_invalid_setting_error_names_the_setting(settings, parameter_name):
    with pytest.raises(InputError, match=f"^{parameter_name}"):
        pattern_mask(make_disk(), **settings)
