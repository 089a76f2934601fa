"""Image quality of LiteStyleFusion Stylize with the shipped weights."""

from itertools import pairwise

import pytest
import torch
from images import (
    SAMPLE_PAIRS,
    compute_gradient_energy,
    compute_mae,
    compute_palette_distance,
    load_sample,
    resize_bicubic,
)

from styleloom import load_model, pattern_mask, stylize

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def content():
    return load_sample("content_castle", (512, 640))


@pytest.fixture(scope="module")
def style():
    return load_sample("style_van_gogh_starry_night")


@pytest.fixture(scope="module")
def default_result(model, content, style):
    return stylize(content, style, model)


@pytest.fixture(scope="module")
def pairs():
    return [
        (load_sample(content, (256, 256)), load_sample(style)) for content, style in SAMPLE_PAIRS
    ]


@pytest.fixture(scope="module")
def pair_results(model, pairs):
    return [stylize(*pair, model) for pair in pairs]


def shuffle_positions(module, inputs, matches):
    order = torch.randperm(matches.positions.numel(), generator=torch.Generator().manual_seed(0))
    return matches._replace(positions=matches.positions.flatten()[order].view_as(matches.positions))


@pytest.mark.parametrize(
    ("module_name", "hook", "min_levels"),
    [
        ("attention", shuffle_positions, 10),
        ("attention.gate", lambda module, inputs, output: inputs[0].mean(0), 1),
        ("decoder", lambda module, inputs, output: inputs[0], 1),
    ],
)
def test_disabling_a_module_changes_every_output(
    model, pairs, pair_results, module_name, hook, min_levels
):
    with model.network.get_submodule(module_name).register_forward_hook(hook):
        for pair, result in zip(pairs, pair_results, strict=True):
            assert compute_mae(stylize(*pair, model), result) > min_levels / 255


def test_draft_predicts_the_shapes_and_colors_of_standard(model, content, style, default_result):
    draft = stylize(content, style, model, quality="draft")
    other_seed = stylize(content, style, model, seed=1)
    draft_error, seed_error = (
        compute_mae(*(resize_bicubic(x, (64, 80)) for x in (result, default_result)))
        for result in (draft, other_seed)
    )
    assert 0 < draft_error < min(seed_error, 6 / 255)


@pytest.mark.parametrize("size", [(128, 160), (256, 320), (320, 400), (448, 560)])
def test_small_draft_resembles_standard(model, content, style, default_result, size):
    small = resize_bicubic(content, size)
    draft = stylize(small, style, model, quality="draft")
    expected = resize_bicubic(default_result, size)
    assert compute_mae(*(resize_bicubic(x, (64, 80)) for x in (draft, expected))) < 8 / 255
    assert compute_gradient_energy(draft) == pytest.approx(
        compute_gradient_energy(expected), rel=0.3
    )


def test_output_has_the_style_palette(content, style, default_result):
    assert (
        compute_palette_distance(default_result, style)
        < 0.03
        < compute_palette_distance(content, style) / 3
    )


def test_gray_content_gets_most_of_the_style_chroma_range(model, content):
    style = load_sample("style_klimt_the_kiss")
    result = stylize(content.mean(3, keepdim=True), style, model)
    result_deviation, style_deviation = (
        resize_bicubic(x, (128, 128)).diff(dim=3).std((0, 1, 2)) for x in (result, style)
    )
    assert (result_deviation > 0.77 * style_deviation).all()


def test_flat_content_gets_strokes_without_border_artifacts(model, style):
    flat = torch.full((1, 512, 512, 3), 0.5)
    result = stylize(flat, style, model)
    assert compute_gradient_energy(result) > 0.15 * compute_gradient_energy(
        resize_bicubic(style, (512, 640))
    )
    for quarter_turns in range(4):
        row_means = result.rot90(quarter_turns, (1, 2)).mean((0, 2))
        assert compute_mae(row_means[:2].mean(0), row_means[4:12].mean(0)) < 0.025
    assert compute_gradient_energy(stylize(flat, torch.full((1, 64, 64, 3), 0.3), model)) < 2 / 255


def test_content_that_resembles_its_style_is_stylized(model):
    """A blurred copy has the style's composition and colors, but lacks its strokes."""
    style = load_sample("style_van_gogh_starry_night", (512, 512))
    content = resize_bicubic(resize_bicubic(style, (128, 128)), (512, 512))
    result = stylize(content, style, model)
    assert compute_mae(result, content) > 3 / 255
    assert compute_gradient_energy(result) > 1.3 * compute_gradient_energy(content)


@pytest.mark.parametrize("size", [(300, 900), (900, 300)])
def test_style_aspect_ratio_is_preserved(model, size):
    y, x = (torch.arange(side) * (2 * torch.pi / 15) for side in size)
    dots = (0.5 + 0.4 * y.sin()[:, None] * x.sin())[None, ..., None]
    result = stylize(torch.full((1, 256, 600, 3), 0.5), dots, model)
    y_energy, x_energy = (float(result.diff(dim=axis).square().mean()) for axis in (1, 2))
    assert y_energy == pytest.approx(x_energy, rel=0.25)


def test_texture_orientation_is_preserved_on_flat_content(model):
    stripes = (0.5 + 0.4 * (torch.arange(512) * 0.5).sin()).expand(1, 512, 512)[..., None]
    result = stylize(torch.full((1, 512, 512, 3), 0.5), stripes, model)
    y_energy, x_energy = (float(result.diff(dim=axis).square().mean()) for axis in (1, 2))
    assert y_energy < x_energy / 4


def test_change_increases_monotonically_with_strength(model, content, style):
    changes = [
        compute_mae(stylize(content, style, model, strength=s), content)
        for s in (0, 0.1, 0.5, 1, 2)
    ]
    assert changes[0] == 0
    assert all(smaller < larger for smaller, larger in pairwise(changes))


def test_outline_strength_preserves_masked_outlines(model, content, style):
    mask = pattern_mask(content)

    def compute_gradient_similarity(outline_strength):
        result = stylize(
            content, style, model, outline_strength=outline_strength, pattern_mask=mask
        )
        gradients = (
            torch.stack(torch.gradient(x.mean(3)[0]))[:, mask[0] > 0].flatten()
            for x in (result, content)
        )
        return float(torch.cosine_similarity(*gradients, 0))

    unconstrained, constrained = compute_gradient_similarity(0), compute_gradient_similarity(1)
    assert 1 - constrained < (1 - unconstrained) / 2


def test_keep_color_preserves_content_chroma(model, content, style, default_result):
    result = stylize(content, style, model, keep_color=1)
    assert compute_mae(result.diff(dim=3), content.diff(dim=3)) < 0.01
    assert compute_mae(result.mean(3), default_result.mean(3)) < 0.04


def test_output_is_deterministic_and_depends_on_the_seed(model, content, style, default_result):
    model.forget_styles()
    assert torch.equal(stylize(content, style, model), default_result)
    assert compute_mae(stylize(content, style, model, seed=2**64 - 1), default_result) > 0.005


def test_print_matches_preview_and_is_sharper(model, style):
    large = load_sample("content_lake", (768, 1024))
    preview, final = (stylize(x, style, model) for x in (resize_bicubic(large, (512, 683)), large))
    other_strokes = stylize(large, style, model, seed=1)
    small, other = (resize_bicubic(x, (512, 683)) for x in (final, other_strokes))
    assert compute_mae(small, preview) < 0.7 * compute_mae(other, preview)
    assert compute_gradient_energy(final) > 1.1 * compute_gradient_energy(
        resize_bicubic(preview, (768, 1024))
    )


def test_stroke_placement_is_stable_when_width_grows_by_one(model, style):
    def stylize_left_columns(width, seed):
        flat = torch.full((1, 512, width, 3), 0.5)
        return stylize(flat, style, model, seed=seed)[:, :, :400]

    assert (
        compute_mae(stylize_left_columns(512, 0), stylize_left_columns(513, 0))
        < compute_mae(stylize_left_columns(512, 0), stylize_left_columns(512, 1)) / 2
    )


def test_cutout_style_gives_the_gradient_energy_of_an_opaque_style(model, content, style):
    opaque = resize_bicubic(style, (256, 256))
    cutout = torch.zeros(1, 512, 512, 4)
    cutout[:, 128:384, 128:384] = torch.cat([opaque, torch.ones(1, 256, 256, 1)], 3)
    from_cutout = stylize(content, cutout, model)
    tiled = stylize(content, opaque.repeat(1, 2, 2, 1), model)
    assert compute_gradient_energy(from_cutout) == pytest.approx(
        compute_gradient_energy(tiled), rel=0.15
    )


def test_bfloat16_output_is_close_to_float32(content, style, default_result):
    assert (
        compute_mae(stylize(content, style, load_model(dtype=torch.bfloat16)), default_result)
        < 1 / 255
    )
