"""Symmetries are detected in the output, independently of the product's group table."""

import math

import cv2
import numpy as np
import pytest
import torch
from images import compute_gradient_energy, load_sample, make_noise, resize_bicubic
from tiles import make_wave_tile

from styleloom import InputError, keep_symmetry, stylize, tile_pattern, wallpaper_symmetry

HEXAGONAL_AXES = {0, 30, 60, 90, 120, 150}
# The highest rotation order, the mirror axes, the glide-only axes (both in degrees from the
# horizontal), and the number of lattice cells in the unit.
EXPECTED_SYMMETRIES = {
    "p1": (1, set(), set(), 1),
    "p2": (2, set(), set(), 1),
    "pm": (1, {90}, set(), 1),
    "pg": (1, set(), {90}, 1),
    "cm": (1, {90}, set(), 2),
    "pmm": (2, {0, 90}, set(), 1),
    "pmg": (2, {90}, {0}, 1),
    "pgg": (2, set(), {0, 90}, 1),
    "cmm": (2, {0, 90}, set(), 2),
    "p4": (4, set(), set(), 1),
    "p4m": (4, {0, 45, 90, 135}, set(), 1),
    "p4g": (4, {45, 135}, {0, 90}, 1),
    "p3": (3, set(), set(), 2),
    "p3m1": (3, {30, 90, 150}, set(), 2),
    "p31m": (3, {0, 60, 120}, set(), 2),
    "p6": (6, set(), set(), 2),
    "p6m": (6, HEXAGONAL_AXES, set(), 2),
}


def find_matching_shifts(unit, linear):
    """Return the translations (x, y) that map the pattern, transformed by `linear`, to itself."""
    gray = unit[0].mean(2).numpy()
    gray = gray - gray.mean()
    offset = (linear - np.eye(2)) @ (0.5, 0.5)
    flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
    size, matrix = gray.shape[::-1], np.column_stack([linear, offset])
    transformed = cv2.warpAffine(gray, matrix, size, flags=flags, borderMode=cv2.BORDER_WRAP)
    correlation = (
        np.fft.ifft2(np.fft.fft2(transformed) * np.fft.fft2(gray).conj()).real / (gray**2).sum()
    )
    peaks = correlation > 0.95
    for axis, step in np.ndindex(2, 2):
        peaks &= correlation >= np.roll(correlation, 2 * step - 1, axis)
    return np.argwhere(peaks)[:, ::-1]


def detect_symmetries(unit):
    orders, mirrors, glides = [], set(), set()
    for order in (1, 2, 3, 4, 6):
        cos, sin = math.cos(2 * math.pi / order), math.sin(2 * math.pi / order)
        orders += [order] * len(find_matching_shifts(unit, np.array([[cos, -sin], [sin, cos]])))
    lattice_points = np.array(list(np.ndindex(3, 3))) * unit.shape[2:0:-1]
    for degrees in HEXAGONAL_AXES | {45, 135}:
        axis = np.array([math.cos(math.radians(degrees)), math.sin(math.radians(degrees))])
        shifts = find_matching_shifts(unit, 2 * np.outer(axis, axis) - np.eye(2))
        if len(shifts):
            glide_lengths = (shifts[:, None] - lattice_points) @ axis
            (mirrors if abs(glide_lengths).min() < 2 else glides).add(degrees)
    return max(orders), mirrors, glides, orders.count(1)


def make_texture(size, seed=0):
    return resize_bicubic(make_noise(1, size[0] // 8, size[1] // 8, 3, seed=seed), size)


@pytest.mark.slow
@pytest.mark.parametrize("group", EXPECTED_SYMMETRIES)
def test_unit_has_exactly_the_symmetries_of_its_group(group):
    for size in ((128, 128), (97, 151)):
        assert (
            detect_symmetries(wallpaper_symmetry(make_texture(size), group=group))
            == EXPECTED_SYMMETRIES[group]
        )


@pytest.mark.slow
@pytest.mark.parametrize("group", EXPECTED_SYMMETRIES)
def test_smooth_motif_yields_a_pattern_without_discontinuities(group):
    motif = make_wave_tile((400, 400), "straight")[:, :211, :233]
    pattern = tile_pattern(wallpaper_symmetry(motif, group=group), columns=2, rows=2).pattern
    assert tile_pattern(motif).pattern.diff(dim=1).abs().max() > 0.25
    assert max(pattern.diff(dim=axis).abs().max() for axis in (1, 2)) < 0.05


@pytest.mark.slow
@pytest.mark.parametrize("group", EXPECTED_SYMMETRIES)
def test_keep_symmetry_restores_the_group_of_an_edited_unit(group):
    unit = wallpaper_symmetry(make_texture((96, 96)), group=group)
    edited = (unit + make_texture(unit.shape[1:3], seed=1)) / 2
    restored = keep_symmetry(edited, group=group)
    assert restored.shape == unit.shape
    assert detect_symmetries(edited) == EXPECTED_SYMMETRIES["p1"]
    assert detect_symmetries(restored) == EXPECTED_SYMMETRIES[group]


@pytest.mark.slow
@pytest.mark.parametrize("group", ["pgg", "p6"])
def test_keep_symmetry_preserves_the_texture_of_a_stylized_unit(model, style_image, group):
    unit = wallpaper_symmetry(
        load_sample("content_butterfly_motif", (200, 200)), group=group, size=520
    )
    stylized = stylize(unit, style_image, model, repeat="straight")
    restored = keep_symmetry(stylized, group=group)
    assert detect_symmetries(restored) == EXPECTED_SYMMETRIES[group]
    # Averaging the copies would lower the gradient energy.
    assert compute_gradient_energy(restored) == pytest.approx(
        compute_gradient_energy(stylized), rel=0.15
    )
    assert tile_pattern(restored).seam < 1.15


@pytest.mark.parametrize(("group", "copy_count"), [("p1", 1), ("p4g", 8), ("p3", 6), ("p6m", 24)])
def test_motif_with_alpha_is_neither_cropped_nor_scaled(group, copy_count):
    motif = torch.zeros(1, 100, 120, 4)
    motif[:, 5:90, 8:30] = motif[:, 5:25, 8:115] = torch.tensor([0.8, 0.1, 0.2, 1])
    unit = wallpaper_symmetry(motif, group=group)
    assert unit[..., 3].sum() == pytest.approx(copy_count * float(motif[..., 3].sum()), rel=0.02)


def test_pmm_unit_equals_the_mirrored_motif():
    motif = make_noise(1, 31, 45, 3)
    top = torch.cat([motif, motif.flip(2)], 2)
    expected = torch.cat([top, top.flip(1)], 1)
    torch.testing.assert_close(wallpaper_symmetry(motif, group="pmm"), expected, atol=2e-3, rtol=0)


def test_angle_shift_zoom_and_size_transform_the_motif():
    motif = make_texture((64, 64))

    def render_domain(**settings):
        return wallpaper_symmetry(motif, group="pmm", **settings)[:, :64, :64]

    tolerances = {"atol": 0.03, "rtol": 0}
    torch.testing.assert_close(render_domain(angle=90), motif.rot90(-1, (1, 2)), **tolerances)
    shifted = render_domain(shift_x=0.25, shift_y=-0.125)[:, :-8, 16:]
    torch.testing.assert_close(shifted, motif[:, 8:, :-16], **tolerances)
    larger = resize_bicubic(motif, (128, 128))[:, 32:96, 32:96]
    torch.testing.assert_close(render_domain(zoom=2), larger, **tolerances)
    zoomed_out = render_domain(zoom=0.25, shift_x=0.5)
    torch.testing.assert_close(zoomed_out[:, :32, :32], zoomed_out[:, 32:, 32:], atol=0.05, rtol=0)
    assert wallpaper_symmetry(motif, group="p6", size=520).shape == (1, 520, 300, 3)


def test_wrong_aspect_ratio_or_unknown_group_raises():
    with pytest.raises(InputError, match=r"100x100.* p6 .* 173 high"):
        keep_symmetry(make_noise(1, 100, 100, 3), group="p6")
    with pytest.raises(InputError, match=r"group is 'p5'; choose one of p1, p2"):
        wallpaper_symmetry(make_noise(1, 8, 8, 3), group="p5")


@pytest.mark.parametrize("angle", [0, 45])
def test_trimmed_motif_is_not_cropped_in_a_batch_with_a_photo(angle):
    motif = torch.ones(1, 100, 100, 3)
    motif[:, :, 45:55] = motif[:, 45:55] = 0
    unit = wallpaper_symmetry(
        torch.cat([motif, make_texture((100, 100))]), group="p4", angle=angle
    )[0]
    assert (1 - unit).sum() == pytest.approx(4 * float((1 - motif).sum()), rel=0.03)
