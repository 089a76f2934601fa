"""What the attention, `threshold` and pooled references do to CTA's output."""

from itertools import pairwise

import pytest
import torch
from images import compute_mae, load_sample, make_noise

from styleloom import StyleModel, stylize_photo
from styleloom.core.color.spaces import Moments
from styleloom.core.color.transfer import match_moments
from styleloom.core.cta.attention import compute_attention, convert_threshold
from styleloom.core.cta.bilateral_grid import fit_grid
from styleloom.core.cta.grade import Grade
from styleloom.core.cta.thumbnail import Thumbnail
from styleloom.core.cta.tokens import Tokens, sample_thumbnail
from styleloom.core.image.repeat import NO_REPEAT
from styleloom.evaluation.ablations.cta_variants import CTA_VARIANTS

SIZE = (120, 160)
PAIRS = [
    ("content_lake", "content_castle"),
    ("content_castle", "style_monet_cliff_walk"),
    ("content_street", "content_lake"),
]


def create_tokens(cosines):
    """Return tokens whose embeddings have these `cosines` to (1, 0)."""
    angles = torch.tensor([cosines]).acos()[..., None]
    embeddings = torch.cat([angles.cos(), angles.sin()], 2)
    return Tokens(embeddings, torch.full_like(angles, 1 / len(cosines)), 0 * embeddings, None)


def test_threshold_removes_weak_keys_from_the_strong_group():
    query, keys = create_tokens([1.0]), create_tokens([0.7, 0.6, 0.0])
    low, high = (
        compute_attention(query, keys, convert_threshold(x, query, keys)) for x in (0.8, 1.0)
    )
    assert low.presence > 0.99
    assert high.presence == 0
    assert low.tone[0, 0, 0] > low.tone[0, 0, 1] > 1000 * low.tone[0, 0, 2]


@pytest.mark.slow
@pytest.mark.parametrize("names", PAIRS)
def test_each_threshold_step_changes_the_output(photo_model, names):
    pair = [load_sample(name, SIZE) for name in names]
    results = [stylize_photo(*pair, photo_model, threshold=x) for x in (0.4, 0.6, 0.8, 1.0)]
    assert all(compute_mae(*step) > 1 / 255 for step in pairwise(results))
    automatic = stylize_photo(*pair, photo_model, auto_threshold=True)
    assert torch.equal(
        automatic, stylize_photo(*pair, photo_model, auto_threshold=True, threshold=0.1)
    )
    assert compute_mae(automatic, results[-1]) > 1 / 255


@pytest.mark.slow
def test_shuffled_matches_do_not_reproduce_a_color_cast(photo_model):
    content = load_sample("content_lake", SIZE)
    expected = content * torch.tensor([1, 0.85, 0.6])
    torch.manual_seed(0)
    shuffled_model = StyleModel(CTA_VARIANTS["shuffled-matches"].build_network())
    error, shuffled_error = (
        compute_mae(stylize_photo(content, expected.flip(2), model), expected)
        for model in (photo_model, shuffled_model)
    )
    assert error < 5 / 255
    assert shuffled_error > 3 * error


@pytest.mark.slow
def test_every_pooled_reference_supplies_matches(photo_model):
    """Each half of the content has its match in one reference."""
    lake, street = (load_sample(name, SIZE) for name in ("content_lake", "content_street"))
    styles = torch.cat([lake * torch.tensor([1, 0.8, 0.5]), street * torch.tensor([0.5, 0.8, 1])])
    content, expected = torch.cat([lake, street], 2), torch.cat(styles.split(1), 2)
    result = stylize_photo(content, styles, photo_model, style_batch="pooled")
    for style in styles.split(1):
        single = stylize_photo(content, style, photo_model)
        assert compute_mae(result, expected) < 0.6 * compute_mae(single, expected)
    reordered = stylize_photo(content, styles.flip(0), photo_model, style_batch="pooled")
    assert compute_mae(result, reordered) < 0.1 / 255


def test_batch_of_thumbnails_gives_the_same_grades_as_each_alone(photo_model):
    colors = torch.cat([load_sample(names[0], (64, 96)) for names in PAIRS]).movedim(3, 1)
    thumbnails = [Thumbnail(x, torch.ones_like(x[:, :1])) for x in (colors, *colors.split(1))]
    network = photo_model.network
    style = network.encode_style(thumbnails[1])
    batched, *singles = (network.predict_grade(x, style, None, NO_REPEAT).grid for x in thumbnails)
    torch.testing.assert_close(batched, torch.cat(singles), atol=5e-3, rtol=0)


def test_grid_reproduces_an_affine_change_at_another_size():
    def compute_change(image):
        return 0.3 * image.flip(1) - 0.2 * image + 0.05

    small, large = make_noise(1, 3, 64, 96), make_noise(1, 3, 301, 457, seed=1)
    samples = sample_thumbnail(Thumbnail(small, torch.ones(1, 1, 64, 96)))
    grade = Grade(fit_grid(samples, compute_change(samples.color), NO_REPEAT))
    graded = grade.create_band_function((301, 457))(large, (range(301), range(457)))
    torch.testing.assert_close(graded, large + compute_change(large), atol=5e-3, rtol=0)


def test_moment_matching_tolerates_a_negative_covariance_from_rounding():
    flat = Moments(torch.full((3,), 0.8), -1e-4 * torch.eye(3))
    matrix = match_moments(flat, flat, torch.full((3,), 1e-5))
    torch.testing.assert_close(matrix, torch.eye(3, 4), atol=1e-4, rtol=0)
