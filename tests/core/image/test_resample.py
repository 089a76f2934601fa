"""Lazy and windowed resampling equal resampling of the entire image."""

from unittest.mock import patch

import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from images import make_noise

from styleloom.core.image import resample
from styleloom.core.image.lazy_image import LazyImage
from styleloom.core.image.repeat import REPEATS, Repeat
from styleloom.core.image.resample import CUBIC, TRIANGLE, resample_lazily, resize_image
from styleloom.core.image.windows import crop_window, split_into_windows

sizes = st.tuples(st.integers(1, 90), st.integers(1, 90))
images = sizes.map(lambda size: make_noise(1, 2, *size))
repeats = st.sampled_from(list(REPEATS.values()))
kernels = st.sampled_from([CUBIC, TRIANGLE])


@given(images, sizes, repeats, kernels, st.integers(12, 60))
def test_each_window_equals_crop_of_resized_image(image, size, repeat, kernel, max_side):
    expected = resize_image(image, size, repeat, kernel)
    resampled = resample_lazily(LazyImage.from_tensor(image, repeat), size, kernel)
    for window in split_into_windows(resampled.extent, max_side):
        torch.testing.assert_close(resampled.read(*window), crop_window(expected, *window))


@given(images, sizes, repeats, kernels, st.integers(100, 1000))
def test_result_is_independent_of_pixels_per_read(image, size, repeat, kernel, pixel_count):
    expected = resize_image(image, size, repeat, kernel)
    with patch.object(resample, "PIXELS_PER_READ", pixel_count):
        torch.testing.assert_close(resize_image(image, size, repeat, kernel), expected)


@given(images, sizes, kernels)
def test_resized_tile_equals_center_of_pattern_resized_by_torch(image, size, kernel):
    # With five copies, no kernel reaches the border from the center tile.
    height, width = size
    mode = "bicubic" if kernel == CUBIC else "bilinear"
    pattern = F.interpolate(
        image.double().repeat(1, 1, 5, 5), (5 * height, 5 * width), mode=mode, antialias=True
    )
    expected = pattern[..., 2 * height : 3 * height, 2 * width : 3 * width].float()
    torch.testing.assert_close(resize_image(image, size, Repeat(), kernel), expected)
