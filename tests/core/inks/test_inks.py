import re
import tracemalloc
from functools import partial

import cv2
import numpy as np
import pytest
import torch
from images import apply_jpeg_compression, compute_mae, load_sample, make_noise, resize_bicubic
from PIL import Image, ImageDraw
from tiles import WRAPPING_LAYOUTS, generate_tile_sizes, has_invisible_seams, make_wave_tile

from styleloom import colorway, reduce_colors, tile_pattern
from styleloom.core.inks import despeckle

DPI_10_PX_PER_MM = 254


def parse_color(code):
    return torch.tensor(list(bytes.fromhex(code.lstrip("#")))) / 255


def collect_hex_codes(image):
    unique_rgb = np.unique((image[..., :3] * 255).round().int().numpy() @ [2**16, 2**8, 1])
    return {f"#{value:06X}" for value in unique_rgb}


def make_stripes(*codes):
    return (
        torch.stack([parse_color(code) for code in codes])
        .repeat_interleave(10, 0)
        .repeat(1, 20, 1, 1)
    )


def measure_component_areas(mask, window):
    """Return the areas of the 4-connected components of `mask` that intersect `window`."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.byte().numpy(), connectivity=4)
    return stats[np.setdiff1d(labels[window], [0]), cv2.CC_STAT_AREA]


@pytest.mark.parametrize("colors", [2, 5, 32])
def test_image_swatches_separations_and_coverage_are_consistent(content_image, colors):
    image, card, separations, inks, coverage = reduce_colors(content_image, colors=colors)
    assert len(inks) == colors or colors / 2 < len(inks) < colors
    assert collect_hex_codes(image) == set(inks) <= collect_hex_codes(card)
    assert torch.equal(separations.sum(0), torch.ones(content_image.shape[1:3]))
    for code, mask, fraction in zip(inks, separations, coverage, strict=True):
        assert torch.equal((image[0] == parse_color(code)).all(2), mask.bool())
        assert fraction == pytest.approx(mask.mean())


def test_error_decreases_with_ink_count(content_image):
    errors = [
        compute_mae(reduce_colors(content_image, colors=ink_count, speck_mm=0).image, content_image)
        for ink_count in (2, 8, 32)
    ]
    assert errors[0] > 1.5 * errors[1] > 1.5**2 * errors[2]


def test_flat_art_keeps_exact_colors_sorted_by_lightness():
    codes = ["#FFFFFF", "#FEFFFF", "#E63946", "#000001"]
    design = make_stripes(*codes[::-1])
    reduced = reduce_colors(design)
    assert reduced.inks == codes
    assert torch.equal(reduced.image, design)


def test_antialiased_edges_add_no_ink_and_no_fringe():
    design = resize_bicubic(
        make_stripes("#FFFFFF", "#101010", "#808080", "#101010", "#C81E28"), (60, 150)
    )
    reduced = reduce_colors(design, colors=4)
    assert reduced.inks == ["#FFFFFF", "#808080", "#C81E28", "#101010"]
    assert reduced.separations[1, :, :55].sum() == 0
    assert reduce_colors(design, colors=4, speck_mm=0).separations[1, :, :55].sum() > 0


def test_small_accent_gets_an_ink():
    image = 0.3 + torch.linspace(0, 0.4, 200)[:, None].expand(1, 200, 200, 3).clone()
    image[:, 20:36, 20:36] = parse_color("#E01020")
    assert "#E01020" in reduce_colors(image, colors=4).inks


def test_specified_inks_are_matched_in_cielab():
    reduced = reduce_colors(make_stripes("#508C50", "#777777"), inks="6e6e6e;\n#0a0 #FFF, #00AA00")
    assert reduced.inks == ["#6E6E6E", "#00AA00", "#FFFFFF"]
    assert reduced.coverage[2] == reduced.separations[2].sum() == 0
    # By RGB distance, this green is nearer to the gray.
    green = reduce_colors(make_stripes("#469646"), inks="#6E6E6E, #00A000").image
    assert collect_hex_codes(green) == {"#00A000"}


@pytest.mark.slow
@pytest.mark.parametrize("repeat", WRAPPING_LAYOUTS)
def test_no_component_of_the_pattern_is_below_the_speck_area(repeat):
    for rows, columns in generate_tile_sizes(repeat, 2, 4, 9):
        tile = resize_bicubic(
            make_noise(1, 4 * rows, 4 * columns, 3, seed=rows), (12 * rows, 12 * columns)
        )
        reduced = reduce_colors(tile, speck_mm=0.6, dpi=DPI_10_PX_PER_MM, repeat=repeat)
        pattern = tile_pattern(reduced.separations[..., None], repeat=repeat).pattern[..., 0]
        window = tuple(slice(side // 3, -side // 3) for side in pattern.shape[1:])
        assert (
            min(np.concatenate([measure_component_areas(mask, window) for mask in pattern])) >= 36
        )


def test_component_area_is_summed_across_a_seam():
    tile = torch.ones(1, 40, 40, 3)
    tile[:, 2:8, -3:] = tile[:, 22:28, :3] = 0

    def remove_specks(repeat, speck_mm):
        settings = {"speck_mm": speck_mm, "dpi": DPI_10_PX_PER_MM, "repeat": repeat}
        return reduce_colors(tile, **settings).image

    assert torch.equal(remove_specks("half-drop", 0.59), tile)
    assert remove_specks("half-drop", 0.61).min() == remove_specks("straight", 0.59).min() == 1


@pytest.mark.slow
@pytest.mark.parametrize("dither", [False, True])
@pytest.mark.parametrize("repeat", WRAPPING_LAYOUTS)
def test_reduce_colors_and_colorway_keep_a_tile_seamless(repeat, dither):
    (size,) = generate_tile_sizes(repeat, 1, 300, 400)
    speck_mm = 0 if dither else 0.25
    reduced = reduce_colors(
        make_wave_tile(size, repeat), repeat=repeat, dither=dither, speck_mm=speck_mm
    )
    for image in (reduced.image, colorway(reduced.image).image):
        assert has_invisible_seams(image, repeat, radius=0)


def test_dither_preserves_mean_tone_with_dots_of_the_speck_size():
    ramp = torch.linspace(0, 1, 203)[:, None].expand(1, 201, 203, 3)
    settings = {"speck_mm": 0.3, "dpi": DPI_10_PX_PER_MM, "repeat": "vertical"}
    reduced = reduce_colors(ramp, inks="#000 #fff", dither=True, **settings)
    assert compute_mae(resize_bicubic(reduced.image, (4, 10)), resize_bicubic(ramp, (4, 10))) < 0.02
    assert min(measure_component_areas(mask, np.s_[:]).min() for mask in reduced.separations) == 9


def test_alpha_is_preserved_and_thresholded_in_separations(content_image):
    alpha = torch.linspace(-1, 2, 256).clamp(0, 1)[:, None].expand(1, 192, 256, 1)
    reduced = reduce_colors(torch.cat([content_image, alpha], 3))
    assert torch.equal(reduced.image[..., 3:], alpha)
    assert torch.equal(colorway(reduced.image).image[..., 3:], alpha)
    assert torch.equal(reduced.separations.sum(0), (alpha[0, ..., 0] >= 0.5).float())


def test_batch_uses_one_set_of_inks():
    batch = torch.cat([make_stripes("#FF0000", "#FFFFFF"), make_stripes("#0000FF", "#FFFFFF")])
    reduced = reduce_colors(batch)
    assert reduced.inks == ["#FFFFFF", "#FF0000", "#0000FF"]
    assert reduced.separations.mean((1, 2)).tolist() == [0.5, 0.5, 0, 0.5, 0, 0.5]


DESIGN = ("#202060", "#F0F0F0", "#C04040")


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"palette": "#000 #0a0 #ffc"}, "#000000 #FFFFCC #00AA00"),
        ({"palette": "#000 #0a0 #ffc", "rotate": 1}, "#FFFFCC #00AA00 #000000"),
        ({"palette": "#000 #0a0 #ffc", "match": "in-order"}, "#FFFFCC #000000 #00AA00"),
        (
            {"palette": "#000 #0a0 #ffc", "match": "in-order", "inks": " ".join(DESIGN)},
            "#000000 #00AA00 #FFFFCC",
        ),
        ({"palette": "#a00 #00a #fff #0f0", "match": "nearest"}, "#0000AA #FFFFFF #AA0000"),
        ({"palette": "#111 #444 #888 #bbb #eee"}, "#111111 #EEEEEE #888888"),
        ({"picture": make_stripes("#FFEE00", "#002200", "#0088FF")}, "#002200 #FFEE00 #0088FF"),
    ],
)
def test_colorway_maps_inks_by_match_mode(settings, expected):
    recolored = colorway(make_stripes(*DESIGN), **settings)
    assert torch.equal(recolored.image, make_stripes(*expected.split()))
    assert set(recolored.inks) == set(expected.split()) <= collect_hex_codes(recolored.swatches)


def test_colorway_interpolates_continuous_tone():
    motif = load_sample("content_butterfly_motif", (200, 200))
    recolored = colorway(motif, palette="#FFFFFF, #000080").image
    assert len(collect_hex_codes(recolored)) > 32
    assert torch.equal(recolored[0, 0, 0], parse_color("#FFFFFF"))
    assert torch.equal(recolored[..., 0], recolored[..., 1])


def test_low_alpha_pixels_add_no_ink():
    rgba = torch.cat([make_noise(1, 20, 30, 3), torch.full((1, 20, 30, 1), 0.2)], 3)
    rgba[:, :, :20] = torch.cat([make_stripes("#FFEE00", "#002200"), torch.ones(1, 20, 20, 1)], 3)
    reduced = reduce_colors(rgba)
    assert reduced.inks == ["#FFEE00", "#002200"]
    assert collect_hex_codes(reduced.image) == set(reduced.inks)
    assert colorway(rgba, palette="#fff #000").inks == ["#FFFFFF", "#000000"]


def test_despeckle_preserves_diagonal_1_px_lines():
    canvas = np.ones((100, 100, 3), np.float32)
    cv2.circle(canvas, (50, 50), 40, (0, 0, 0))
    cv2.line(canvas, (30, 30), (70, 70), (0, 0, 0))
    drawing = torch.from_numpy(canvas)[None]
    assert reduce_colors(drawing).image[drawing == 0].mean() < 0.02


def convert_to_levels(codes):
    return torch.stack([parse_color(code) for code in codes]) * 255


def measure_palette_distance(first, second):
    """Return the largest channel difference from any code to its nearest in the other palette."""
    distances = (convert_to_levels(first)[:, None] - convert_to_levels(second)).abs().amax(2)
    return round(float(max(distances.amin(0).max(), distances.amin(1).max())))


@pytest.mark.parametrize("name", ["content_street", "style_klimt_the_kiss", "style_morris_wandle"])
def test_inks_are_stable_under_rounding(name):
    image = load_sample(name, (128, 128))
    expected = reduce_colors(image, speck_mm=0).inks
    for perturbed in (
        image.bfloat16(),
        image.half(),
        image + (make_noise(*image.shape) - 0.5) / 255,
    ):
        assert measure_palette_distance(reduce_colors(perturbed, speck_mm=0).inks, expected) <= 4


FLAT_INKS = ["#F3E9D2", "#C8553D", "#114B3F"]


def draw_rays(inks):
    """Return a 768 px image of rays without antialiasing, and its `ImageDraw`."""
    image = Image.new("RGB", (768, 768), inks[0])
    draw = ImageDraw.Draw(image)
    for index in range(12):
        ink = inks[1 + index % (len(inks) - 1)]
        draw.pieslice((80, 80, 688, 688), 30 * index, 30 * index + 17, ink)
    return image, draw


def convert_to_tensor(image):
    return torch.from_numpy(np.array(image))[None] / 255


@pytest.mark.parametrize(
    ("soften", "tolerance"),
    [
        (lambda image: convert_to_tensor(image.reduce(4)), 0),
        (lambda image: convert_to_tensor(image.reduce(2)), 0),
        (lambda image: convert_to_tensor(image.resize((200, 200), Image.LANCZOS)), 0),
        (lambda image: resize_bicubic(convert_to_tensor(image.reduce(6)), (640, 640)), 0),
        (lambda image: apply_jpeg_compression(convert_to_tensor(image.reduce(3)), 75), 4),
    ],
    ids=["box_4x", "box_2x", "lanczos", "upscaled", "jpeg"],
)
@pytest.mark.parametrize("expected", [FLAT_INKS, ["#FFFFFF", "#000000"]])
def test_soft_edges_add_no_inks(soften, tolerance, expected):
    inks = reduce_colors(soften(draw_rays(expected)[0]), speck_mm=0).inks
    assert len(inks) == len(expected)
    assert measure_palette_distance(inks, expected) <= tolerance


def test_lines_and_accents_in_antialiased_art_keep_their_inks():
    image, draw = draw_rays(FLAT_INKS)
    draw.line((0, 20, 768, 60), "#2040C0", 8)
    draw.ellipse((20, 700, 40, 720), "#B020D0")
    draw.rectangle((0, 740, 768, 743), "#829A88")  # The mean of the background and the darkest ink.
    inks = reduce_colors(convert_to_tensor(image.reduce(4)), dpi=72).inks
    assert set(inks) == {*FLAT_INKS, "#2040C0", "#B020D0", "#829A88"}


def test_outline_between_two_inks_keeps_its_ink():
    image = make_stripes("#FFFFFF", "#000000")
    image[:, :, 10] = parse_color("#808080")
    assert reduce_colors(image, speck_mm=0).inks == ["#FFFFFF", "#808080", "#000000"]


def test_reduced_photo_keeps_all_its_inks():
    gray = load_sample("content_street", (96, 96)).mean(3, keepdim=True)
    reduced = reduce_colors(gray, colors=20, speck_mm=0)
    assert reduce_colors(reduced.image, colors=20, speck_mm=0).inks == reduced.inks
    assert len(colorway(reduced.image).inks) == len(reduced.inks)


def test_photo_on_plain_background_uses_all_inks(content_image):
    image = torch.ones(1, 200, 200, 1)
    image[:, 20:84, 20:84] = resize_bicubic(content_image, (64, 64)).mean(3, keepdim=True)
    assert len(reduce_colors(image, speck_mm=0).inks) == 8


@pytest.mark.parametrize("speck_mm", [0, 0.25])
@pytest.mark.parametrize("background", ["#FFFFFF", "#F8F0E0", "#FDFDFD", "#1D3557"])
def test_dither_preserves_areas_that_equal_an_ink(content_image, background, speck_mm):
    image = parse_color(background).repeat(1, 96, 96, 1)
    image[:, :32, :32] = resize_bicubic(content_image, (32, 32))
    inks = "#FFFFFF #FDFDFD #F8F0E0 #1D3557"
    dithered = reduce_colors(image, inks=inks, dither=True, speck_mm=speck_mm).image
    assert (
        collect_hex_codes(dithered[:, 36:])
        == collect_hex_codes(dithered[:, :, 36:])
        == {background}
    )


def test_speck_larger_than_image_leaves_one_ink_in_bounded_memory(content_image):
    tracemalloc.start()
    try:
        reduced = reduce_colors(content_image, speck_mm=20, dpi=9600)
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert len(reduced.inks) == 1
    assert peak_bytes < 2**27


def test_specks_are_measured_across_processing_bands(monkeypatch):
    image = resize_bicubic(make_noise(1, 20, 20, 3), (60, 60))
    monkeypatch.setattr(despeckle, "PIXELS_PER_STEP", 5 * 60)
    reduced = reduce_colors(image, speck_mm=0.6, dpi=DPI_10_PX_PER_MM, repeat="mirror")
    areas = np.concatenate(
        [measure_component_areas(mask, np.s_[:]) for mask in reduced.separations]
    )
    assert areas.min() >= 36
    image = torch.ones(1, 60, 60, 3)
    image[:, 10:50, 30] = 0  # 40 px in total, but 5 in each band.
    assert torch.equal(reduce_colors(image, speck_mm=0.6, dpi=DPI_10_PX_PER_MM).image, image)


@pytest.mark.parametrize(
    "operation", [reduce_colors, partial(reduce_colors, dither=True), colorway]
)
def test_one_image_reports_progress_and_can_be_canceled(content_image, operation):
    fractions = []
    operation(resize_bicubic(content_image, (640, 640)), progress=fractions.append)
    assert fractions[-1] == 1
    assert -1e-9 <= np.diff(fractions).min() <= np.diff(fractions).max() < 0.5

    def cancel_halfway(fraction):
        if 0.3 < fraction < 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        operation(content_image, progress=cancel_halfway)


@pytest.mark.parametrize(
    ("match", "unused"), [("lightness", "#B23A2E"), ("in-order", "#1D3557"), ("nearest", "#B23A2E")]
)
def test_colorway_reports_unused_codes(match, unused):
    design, notices = make_stripes("#FFFFFF", "#000000"), []
    colorway(design, match=match, notify=notices.append)
    colorway(design, palette="#fff8ee #1d3557", match=match, notify=notices.append)
    assert notices == []
    colorway(design, palette="#fff8ee #b23a2e #1d3557", match=match, notify=notices.append)
    assert [re.findall(r"#\w+", notice) for notice in notices] == [[unused]]
