from typing import NamedTuple

import pytest
import torch
from images import make_noise

from styleloom.core.image.resample import PIXELS_PER_READ
from styleloom.core.models.fingerprint import Fingerprint
from styleloom.core.models.style_cache import MAX_CACHE_BYTES, StyleCache


class Features(NamedTuple):
    byte_count: int


def fill_cache(keys, byte_count=1, style_count=1):
    cache = StyleCache()
    for key in keys:
        cache.store_features(key, Features(byte_count), style_count)
    return cache


def list_cached_keys(cache):
    return "".join(key for key in "abcde" if cache.get_features(key))


def create_fingerprint(image):
    return Fingerprint(image, lambda: None)


@pytest.mark.parametrize(("style_count", "expected"), [(1, "de"), (2, "de"), (4, "bcde")])
def test_oldest_entries_are_evicted_by_count(style_count, expected):
    assert list_cached_keys(fill_cache("abcde", style_count=style_count)) == expected


@pytest.mark.parametrize(("fraction", "expected"), [(0.3, "cde"), (0.5, "de"), (2, "e")])
def test_all_but_the_newest_entry_can_be_evicted_by_byte_count(fraction, expected):
    cache = fill_cache("abcde", int(fraction * MAX_CACHE_BYTES), style_count=5)
    assert list_cached_keys(cache) == expected


def test_lookup_marks_an_entry_as_recently_used():
    cache = fill_cache("ab")
    assert cache.get_features("a") == Features(1)
    cache.store_features("c", Features(1), 1)
    assert list_cached_keys(cache) == "ac"


def test_clear_removes_every_entry():
    cache = fill_cache("ab")
    cache.clear()
    assert list_cached_keys(cache) == ""


@pytest.mark.parametrize("height", [4, PIXELS_PER_READ // 512 + 1], ids=["copy", "projection"])
def test_in_place_edit_of_one_value_changes_the_fingerprint(height):
    style = make_noise(1, height, 512, 1)
    fingerprint = create_fingerprint(style)
    assert create_fingerprint(style.clone()) == fingerprint
    assert create_fingerprint(style.view(1, 512, height, 1)) != fingerprint
    style[0, -1, -1] += 1e-3
    assert create_fingerprint(style) != fingerprint


def test_equal_values_of_another_dtype_have_another_fingerprint():
    style = torch.ones(1, 2, 2, 3)
    assert create_fingerprint(style) != create_fingerprint(style.half())
