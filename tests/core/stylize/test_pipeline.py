"""Properties of the pipeline, tested with a trivial third implementation of `Stylizer`."""

from dataclasses import dataclass
from typing import NamedTuple
from unittest.mock import patch

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from images import make_disk, make_noise

from styleloom import style_region
from styleloom.core.base import memory
from styleloom.core.base.progress import ignore_progress
from styleloom.core.color.spaces import LUMA_WEIGHTS
from styleloom.core.image.lazy_image import LazyImage
from styleloom.core.models.style_cache import StyleCache
from styleloom.core.stylize.batch import Batch
from styleloom.core.stylize.pipeline import stylize_batch
from styleloom.core.stylize.preservation import PreservingStylizer
from styleloom.core.stylize.region_weights import compute_region_weights

SIZES = st.tuples(st.integers(1, 24), st.integers(1, 24))
SEEDS = st.integers(0, 1000)
STYLE = make_noise(1, 5, 7, 3, seed=1)


class MeanColor(NamedTuple):
    color: torch.Tensor
    byte_count: int = 12


@dataclass
class TintStylizer:
    """Averages the inverted content with the style's mean color, and counts its calls."""

    failing_window_index: int | None = None  # Raises an out-of-memory error there, once.
    cache_key: str = ""
    encode_count: int = 0
    window_count: int = 0

    def get_batch_limit(self, size, repeat):
        return 3

    def get_cache_key(self, stylizer_input):
        return self.cache_key

    def encode_style(self, style, stylizer_input, check_interrupt):
        self.encode_count += 1
        return MeanColor(style.mean((0, 1, 2))[:, None, None])

    def analyze_content(self, stylizer_input, style_features, progress):
        return stylizer_input.color.map_pixels(lambda x: (1 - x + style_features.color) / 2)

    def render_windows(self, analysis, max_pixels, progress):
        for window in analysis.iterate_windows(max_pixels):
            self.window_count += 1
            if self.window_count - 1 == self.failing_window_index:
                raise torch.OutOfMemoryError
            yield window


def compute_tinted(content, style=STYLE):
    return (1 - content + style.mean((1, 2), keepdim=True)) / 2


def run_pipeline(content, style=STYLE, *, stylizer=None, cache=None, video="off", **options):
    defaults = {"mask": None, "invert_mask": False, "regions": None, "repeat": "none"}
    return stylize_batch(
        Batch(content, style, device=torch.device("cpu"), **defaults | options),
        stylizer or TintStylizer(),
        cache or StyleCache(),
        video=video,
        progress=ignore_progress,
        notify=None,
        output_device=None,
    )


def limit_window_pixels(max_pixels):
    return patch.multiple(memory, MAX_WINDOW_PIXELS=max_pixels, MIN_WINDOW_PIXELS=1)


def make_mask(size, seed, batch_size=1):
    """Return a mask in which 0, 1 and intermediate values are equally likely."""
    return (3 * make_noise(batch_size, *size, seed=seed + 1) - 1).clamp(0, 1)


@st.composite
def generate_regions(draw, min_count=0):
    regions = None
    for _ in range(draw(st.integers(min_count, 3))):
        seed = draw(SEEDS)
        regions = style_region(
            make_noise(1, 2, 2, 3, seed=seed),
            weight=draw(st.sampled_from([0.4, 1, 3, 0])),
            mask=make_mask(draw(SIZES), seed) if draw(st.integers(0, 3)) < 3 else None,
            snap=False,
            regions=regions,
        )
    return regions


@given(SIZES, SEEDS)
def test_mask_interpolates_between_content_and_stylizer_output(size, seed):
    content, mask = make_noise(1, *size, 3, seed=seed), make_mask(size, seed)
    expected = content.lerp(compute_tinted(content), mask[..., None])
    torch.testing.assert_close(run_pipeline(content, mask=mask), expected)


@given(SIZES, SEEDS, generate_regions())
def test_output_equals_content_where_mask_is_zero(size, seed, regions):
    content, mask = make_noise(1, *size, 3, seed=seed), make_mask(size, seed)
    result = run_pipeline(content, mask=mask, regions=regions)
    assert torch.equal(result[mask == 0], content[mask == 0])
    assert (result != content).any(3)[mask == 1].all()


@given(SIZES, SIZES, SEEDS, generate_regions())
def test_invert_mask_equals_complement_of_mask(size, mask_size, seed, regions):
    content, mask = make_noise(1, *size, 3, seed=seed), make_mask(mask_size, seed)
    torch.testing.assert_close(
        run_pipeline(content, mask=mask, invert_mask=True, regions=regions),
        run_pipeline(content, mask=1 - mask, regions=regions),
    )


@given(SIZES, SEEDS, st.tuples(*[st.sampled_from([1, 3])] * 4))
def test_batches_broadcast_and_pair_by_index(size, seed, batch_sizes):
    def run_inputs(content, style, mask, region_mask):
        regions = style_region(STYLE, mask=region_mask, snap=False)
        return run_pipeline(content, style, mask=mask, regions=regions)

    inputs = (
        make_noise(batch_sizes[0], *size, 3, seed=seed),
        make_noise(batch_sizes[1], 2, 2, 3, seed=seed),
        make_mask(size, seed, batch_sizes[2]),
        make_mask(size, seed + 1, batch_sizes[3]),
    )
    expected = [
        run_inputs(*(x[index % len(x), None] for x in inputs)) for index in range(max(batch_sizes))
    ]
    assert torch.equal(run_inputs(*inputs), torch.cat(expected))


@given(SIZES, SEEDS, generate_regions(min_count=1))
def test_region_weights_sum_to_one(size, seed, regions):
    assert_weights_sum_to_one(make_noise(1, *size, 3, seed=seed), regions)


@pytest.mark.parametrize("is_covered", [False, True])
def test_snapped_region_weights_sum_to_one(is_covered):
    content = make_disk(96)
    mask = (content[..., 0] < 0.5).float().roll((3, -2), (1, 2))
    regions = style_region(STYLE, mask=mask)
    if is_covered:
        regions = style_region(STYLE, mask=1 - mask, regions=regions)
    weights = assert_weights_sum_to_one(content, regions)
    assert (weights[:, 1] - mask).abs().max() > 0.5
    assert weights[:, 0].any() != is_covered


def assert_weights_sum_to_one(content, regions):
    masks = [torch.ones(1, 1, 1) if x.mask is None else x.mask for x in regions]
    weights = compute_region_weights(
        LazyImage.from_tensor(content.movedim(3, 1)),
        regions,
        [LazyImage.from_tensor(mask[None]) for mask in masks],
    ).materialize()
    assert weights.shape == (1, len(regions) + 1, *content.shape[1:3])
    assert weights.min() >= 0
    torch.testing.assert_close(weights.sum(1), torch.ones(content.shape[:3]))
    return weights


@given(SIZES, SEEDS, generate_regions(min_count=1))
def test_regions_with_the_main_style_do_not_change_the_output(size, seed, regions):
    content = make_noise(1, *size, 3, seed=seed)
    regions = [region._replace(style=STYLE) for region in regions]
    torch.testing.assert_close(run_pipeline(content, regions=regions), compute_tinted(content))


@given(SIZES, SEEDS, generate_regions(), st.booleans())
def test_alpha_is_preserved(size, seed, regions, has_mask):
    alpha = make_mask(size, seed + 1)[..., None]
    content = torch.cat([make_noise(1, *size, 3, seed=seed), alpha], 3)
    mask = make_mask(size, seed) if has_mask else None
    assert torch.equal(run_pipeline(content, mask=mask, regions=regions)[..., 3:], alpha)


@given(SEEDS, SIZES, generate_regions(), st.integers(16, 200))
def test_output_is_independent_of_window_size(seed, mask_size, regions, max_pixels):
    content = make_noise(1, 24, 19, 4, seed=seed)
    options = {"mask": 0.1 + 0.9 * make_mask(mask_size, seed), "regions": regions}
    large, small = TintStylizer(), TintStylizer()
    expected = run_pipeline(content, stylizer=large, **options)
    with limit_window_pixels(max_pixels):
        assert torch.equal(run_pipeline(content, stylizer=small, **options), expected)
    assert small.window_count > large.window_count


@given(SEEDS, generate_regions(min_count=1), st.booleans(), st.data())
def test_out_of_memory_retry_does_not_add_windows_twice(seed, regions, has_mask, data):
    content = make_noise(1, 16, 16, 3, seed=seed)
    options = {"mask": make_mask((16, 16), seed) if has_mask else None, "regions": regions}
    with limit_window_pixels(128):
        reference = TintStylizer()
        expected = run_pipeline(content, stylizer=reference, **options)
        failing = TintStylizer(data.draw(st.integers(0, reference.window_count - 1)))
        assert torch.equal(run_pipeline(content, stylizer=failing, **options), expected)
    assert failing.window_count > reference.window_count


def test_unchanged_video_frames_are_not_stylized_again():
    clip = make_noise(1, 32, 32, 3).expand(3, -1, -1, -1)
    for video, expected_window_count in (("off", 3), ("steady", 1)):
        stylizer = TintStylizer()
        result = run_pipeline(clip, stylizer=stylizer, video=video)
        torch.testing.assert_close(result, compute_tinted(clip))
        assert stylizer.window_count == expected_window_count


def test_style_is_encoded_once_per_pixel_values_and_cache_key():
    content, style = make_noise(2, 4, 4, 3), STYLE.clone()
    stylizer, cache = TintStylizer(), StyleCache()

    def count_encodings(style):
        stylizer.encode_count = 0
        result = run_pipeline(content, style, stylizer=stylizer, cache=cache)
        torch.testing.assert_close(result, compute_tinted(content, style))
        return stylizer.encode_count

    assert [count_encodings(style), count_encodings(style.clone())] == [1, 0]
    style[0, 2, 3, 1] = 0
    assert count_encodings(style) == 1
    stylizer.cache_key = "another scale"
    assert count_encodings(style) == 1


def test_all_region_styles_stay_cached_across_frames():
    regions, stylizer = None, TintStylizer()
    for seed in range(4):
        regions = style_region(make_noise(1, 2, 2, 3, seed=seed), weight=0.2, regions=regions)
    run_pipeline(make_noise(3, 4, 4, 3), stylizer=stylizer, regions=regions)
    assert stylizer.encode_count == 5


def test_pooled_styles_are_encoded_once_for_all_frames():
    content, styles = make_noise(2, 4, 4, 3), make_noise(3, 5, 7, 3, seed=1)
    stylizer = TintStylizer()
    result = run_pipeline(content, styles, stylizer=stylizer, style_batch="pooled", video="steady")
    assert torch.allclose(result, compute_tinted(content, styles.flatten(0, 1)[None]), atol=1e-6)
    assert stylizer.encode_count == 1


def test_keep_brightness_restores_luma_and_keep_color_restores_chroma():
    content = 0.3 + 0.2 * make_noise(1, 4, 4, 3)
    with_luma, with_chroma = (
        run_pipeline(content, stylizer=PreservingStylizer(TintStylizer(), *fractions)) - content
        for fractions in ((0, 1), (1, 0))
    )
    assert (with_luma @ torch.tensor(LUMA_WEIGHTS)).abs().max() < 1e-6
    assert with_chroma.std(3).max() < 1e-6
    assert torch.allclose(content + with_luma + with_chroma, compute_tinted(content), atol=1e-6)
