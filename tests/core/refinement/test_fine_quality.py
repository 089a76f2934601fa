"""The fine quality, at the smallest working size and with few steps."""

from functools import partial

import pytest
import torch
from images import compute_mae, load_sample, make_disk, make_smooth_tile

from styleloom import load_model, stylize, tile_pattern
from styleloom.core.base import memory
from styleloom.core.image.lazy_image import LazyImage
from styleloom.core.lite.atlas import build_atlas
from styleloom.core.refinement import refine
from styleloom.core.refinement.descent import LevelInput, optimize_level
from styleloom.core.refinement.losses import compute_moment_loss
from styleloom.core.refinement.matching import compute_key_biases, find_best_keys
from styleloom.core.refinement.objective import LevelModel
from styleloom.core.refinement.targets import encode_targets, flatten_tokens

CONTENT = load_sample("content_castle", (128, 128))
STYLE = load_sample("style_van_gogh_starry_night", (48, 48))


def set_step_count(monkeypatch, step_count):
    stages = [stage._replace(step_count=step_count) for stage in refine.STAGES]
    monkeypatch.setattr(refine, "STAGES", stages)


@pytest.fixture
def run_fine(model, monkeypatch):
    set_step_count(monkeypatch, 1)
    return partial(stylize, style=STYLE, model=model, stroke_scale=4, quality="fine")


@pytest.mark.slow
def test_descent_moves_features_toward_the_style(model):
    style = load_sample("style_van_gogh_starry_night", (256, 256))[:, 96:160, 96:160].movedim(3, 1)
    atlas = build_atlas(style, torch.ones_like(style[:, :1]), 1)[0]
    vgg = model.load_vgg().copy_for_autograd()
    targets = encode_targets(vgg, atlas, ("relu1_2", "relu2_2"), lambda: None)
    content = load_sample("content_castle", (48, 48)).movedim(3, 1)
    conditions = torch.cat([content, content.mean(1, keepdim=True), 0 * content[:, :2]], 1)
    image = LazyImage.from_tensor(content)
    inputs = LevelInput(LazyImage.from_tensor(conditions), image, torch.eye(3))
    result = optimize_level(image, inputs, LevelModel(vgg, targets, 0.1), 15, 2**20, lambda _: None)
    before, after = (
        compute_moment_loss(
            flatten_tokens(vgg(x, "relu2_2")["relu2_2"]) - targets["relu2_2"].mean,
            targets["relu2_2"],
        )
        for x in (content, result.materialize())
    )
    assert after < 0.8 * before


@pytest.mark.slow
def test_result_depends_on_seed_and_not_on_inference_mode(run_fine):
    with torch.inference_mode():
        model = load_model(dtype=torch.float32)
        result = run_fine(CONTENT.clone(), model=model)
    assert torch.equal(run_fine(CONTENT, model=model), result)
    assert compute_mae(run_fine(CONTENT, model=model, seed=1), result) > 1 / 255


@pytest.mark.slow
def test_pooled_gray_styles_give_gray_print_and_mask_keeps_content(run_fine):
    styles = torch.cat([STYLE, STYLE.flip(1)]).mean(3, keepdim=True)
    content = load_sample("content_castle", (301, 299))
    mask = torch.ones(301, 299).index_fill(0, torch.arange(50), 0)
    result = run_fine(content, style=styles, style_batch="pooled", mask=mask)
    assert torch.equal(result[:, :50], content[:, :50])
    assert (result.amax(3) - result.amin(3))[:, 50:].mean() < 1 / 255


@pytest.mark.slow
def test_tile_refined_in_windows_is_seamless(run_fine, monkeypatch):
    set_step_count(monkeypatch, 2)
    monkeypatch.setattr(memory, "MAX_WINDOW_PIXELS", 2 * 104**2)
    with torch.inference_mode():
        result = run_fine(make_smooth_tile(128, 128), repeat="half-drop")
    assert tile_pattern(result, repeat="half-drop").seam < 1.5


@pytest.mark.slow
def test_subject_survives_when_levels_exceed_the_pixel_limit(run_fine, monkeypatch):
    monkeypatch.setattr(refine, "MAX_OPTIMIZED_PIXELS", 0)
    result = run_fine(make_disk(), style=torch.cat([STYLE, make_disk(48)[..., :1]], 3))
    assert result[0, 48:80, 48:80].mean() < result[0, :16, :16].mean() - 0.1


@pytest.mark.slow
def test_progress_is_monotonic_and_can_cancel_the_descent(run_fine):
    fractions = []

    def record_progress(fraction):
        fractions.append(fraction)
        if fraction > 0.6:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_fine(CONTENT, progress=record_progress)
    assert fractions == sorted(fractions)
    assert fractions[-1] < 0.9


def test_vgg_is_not_loaded_at_standard_quality():
    model = load_model()
    stylize(CONTENT, STYLE, model, stroke_scale=4)
    assert model.vgg is None


def test_grouped_search_equals_argmax():
    queries, keys = torch.randn(2, 1280, 8, generator=torch.Generator().manual_seed(0))
    assert torch.equal(find_best_keys(queries, keys), (queries @ keys.T).argmax(1))


def test_key_biases_spread_queries_over_more_keys():
    queries, keys = torch.randn(2, 256, 8, generator=torch.Generator().manual_seed(0))
    queries, keys = (torch.nn.functional.normalize(x, dim=1) for x in (queries + 1, keys))
    scores = queries @ keys.T
    biased = scores + compute_key_biases(queries, keys)
    assert len(biased.argmax(1).unique()) > 1.5 * len(scores.argmax(1).unique())
