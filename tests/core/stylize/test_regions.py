import pytest
import torch
from images import compute_mae, compute_palette_distance, load_sample, make_disk, make_noise
from tiles import has_invisible_seams, make_wave_tile

from styleloom import InputError, style_region, stylize

pytestmark = pytest.mark.slow

RED, GREEN = torch.tensor([0.8, 0.1, 0.1]), torch.tensor([0.1, 0.7, 0.2])


def make_swatch(color):
    return color + 0.1 * make_noise(1, 64, 64, 1)


def make_left_mask(size=(192, 256)):
    mask = torch.zeros(size)
    mask[:, : size[1] // 2] = 1
    return mask


def compute_redness(image):
    return image[..., 0] - image[..., 1]


def test_each_region_has_independent_style_and_statistics(run_stylizer, content_image, style_image):
    klimt = load_sample("style_klimt_the_kiss")
    regions = style_region(klimt, mask=make_left_mask(), snap=False)
    result = run_stylizer(content_image, regions=regions)
    left, right = result[:, :, :128], result[:, :, 128:]
    assert compute_palette_distance(left, klimt) < compute_palette_distance(left, style_image) / 2
    assert compute_palette_distance(right, style_image) < compute_palette_distance(right, klimt) / 2
    other_right = torch.cat([content_image[:, :, :128], 1 - content_image[:, :, 128:]], 2)
    assert torch.equal(
        run_stylizer(other_right, style=make_swatch(RED), regions=regions)[:, :, :128], left
    )


@pytest.mark.parametrize("shift", [(5, -4), (-3, 0)])
def test_snap_aligns_a_shifted_mask_with_the_edge(run_stylizer, shift):
    content, exact_mask = (
        make_disk(256) + 0.05 * make_noise(256, 256, 3),
        (make_disk(256)[0, ..., 0] < 0.5).float(),
    )
    radius = torch.stack(torch.meshgrid(*[torch.arange(256) - 128.0] * 2, indexing="ij")).norm(
        dim=0
    )
    is_off_edge = (radius - 256 / 3).abs() > 1.5

    def count_misassigned_pixels(snap):
        regions = style_region(make_swatch(RED), mask=exact_mask.roll(shift, (0, 1)), snap=snap)
        result = run_stylizer(content, style=make_swatch(GREEN), regions=regions)
        return ((compute_redness(result)[0] > 0) != exact_mask.bool())[is_off_edge].sum()

    assert count_misassigned_pixels(snap=True) < count_misassigned_pixels(snap=False) / 20


def test_snap_does_not_change_an_exact_mask(run_fast_stylizer):
    content = load_sample("content_butterfly_motif", (256, 256))
    mask = ((content - content[:, :1, :1]).abs().amax(3) > 0.3).float()
    snapped, unsnapped = (
        run_fast_stylizer(content, regions=style_region(make_swatch(RED), mask=mask, snap=x))
        for x in (True, False)
    )
    assert torch.equal(snapped, unsnapped)


def test_overlapping_regions_blend_by_weight(run_fast_stylizer, content_image):
    red, green, main = (
        run_fast_stylizer(content_image, **x)
        for x in ({"style": make_swatch(RED)}, {"style": make_swatch(GREEN)}, {})
    )
    mixed = run_fast_stylizer(content_image, regions=style_region(make_swatch(RED), weight=0.3))
    assert compute_mae(mixed, main.lerp(red, 0.3)) < 1 / 255
    regions = style_region(make_swatch(RED), weight=3, regions=style_region(make_swatch(GREEN)))
    assert (
        compute_mae(run_fast_stylizer(content_image, regions=regions), green.lerp(red, 0.75))
        < 1 / 255
    )
    assert (
        compute_mae(
            run_fast_stylizer(content_image, regions=style_region(make_swatch(RED), weight=0)), main
        )
        < 0.1 / 255
    )


def test_style_mask_selects_the_style_pixels(run_stylizer, content_image):
    style = torch.cat([make_swatch(RED), make_swatch(GREEN)], 2)
    result = run_stylizer(content_image, regions=style_region(style, style_mask=make_left_mask()))
    assert compute_redness(result).min() > 0.3
    style[:, :, 66:] = torch.tensor([0.0, 0, 1])
    regions = style_region(style, style_mask=make_left_mask())
    assert torch.equal(run_stylizer(content_image, regions=regions), result)


@pytest.mark.parametrize(("side", "is_cropped"), [(60, False), (100, False), (32, True)])
def test_small_style_area_gives_aperiodic_strokes(model, side, is_cropped):
    style, style_mask = load_sample("style_klimt_the_kiss", (512, 512)), torch.zeros(512, 512)
    box = slice(150, 150 + side), slice(230, 230 + side)
    style_mask[box] = 1
    if is_cropped:
        style, style_mask = style[:, *box], None
    regions = style_region(style, style_mask=style_mask)
    result = stylize(
        torch.full((1, 256, 256, 3), 0.6), style, model, regions=regions, stroke_scale=2
    )
    detail = result[0].mean(2).diff(dim=0).diff(dim=1)
    for axis in (0, 1):  # The period of the coarsest stroke grid is 32 px.
        assert torch.cosine_similarity(detail.flatten(), detail.roll(32, axis).flatten(), 0) < 0.09


def test_small_style_mask_keeps_fine_strokes_and_excludes_other_colors(model):
    style, style_mask = GREEN.repeat(1, 1024, 1024, 1), torch.zeros(1024, 1024)
    style[:, 300:400, 500:600], style_mask[300:400, 500:600] = (
        RED + 0.2 * make_noise(100, 100, 1),
        1,
    )
    regions = style_region(style, style_mask=style_mask)
    result = stylize(make_disk(256), style, model, regions=regions, stroke_scale=4)
    assert compute_redness(result).min() > 0.4
    assert result[:, :32].diff(dim=1).abs().mean() > 0.01


def test_regions_combine_with_mask_alpha_and_repeat(run_stylizer, content_image):
    alpha, top_mask = make_noise(1, 192, 256, 1), make_left_mask((256, 192)).T
    regions = style_region(make_swatch(RED), mask=make_left_mask())
    result = run_stylizer(torch.cat([content_image, alpha], 3), regions=regions, mask=top_mask)
    assert torch.equal(result[..., 3:], alpha)
    assert torch.equal(result[:, 96:, :, :3], content_image[:, 96:])
    assert (
        compute_redness(result[:, :96, :110]).mean()
        > 0.3
        > compute_redness(result[:, :96, 146:]).mean()
    )
    tile = make_wave_tile((260, 301), "half-drop")
    regions = style_region(load_sample("style_klimt_the_kiss"), mask=(tile[..., 0] > 0.5).float())
    assert has_invisible_seams(run_stylizer(tile, regions=regions, repeat="half-drop"), "half-drop")


def test_masked_out_pixels_do_not_affect_snapping(run_fast_stylizer, content_image):
    regions = style_region(make_swatch(RED), mask=make_left_mask((256, 192)).T)
    other = torch.cat([content_image[:, :, :128], 1 - content_image[:, :, 128:]], 2)
    first, second = (
        run_fast_stylizer(x, mask=make_left_mask(), regions=regions)[:, :, :128]
        for x in (content_image, other)
    )
    assert torch.equal(first, second)


def test_main_style_is_unused_when_regions_cover_the_frame(run_fast_stylizer, content_image):
    regions = style_region(make_swatch(RED), mask=make_left_mask())
    regions = style_region(make_swatch(GREEN), mask=1 - make_left_mask(), regions=regions)
    assert torch.equal(
        run_fast_stylizer(content_image, regions=regions),
        run_fast_stylizer(content_image, style=content_image / 2, regions=regions),
    )


def test_invalid_region_error_names_the_input(run_stylizer, content_image):
    with pytest.raises(InputError, match="style_mask selects nothing"):
        style_region(content_image, style_mask=torch.zeros(8, 8))
    with pytest.raises(InputError, match="weight is -1"):
        style_region(content_image, weight=-1)
    with pytest.raises(InputError, match="regions is a Tensor"):
        run_stylizer(content_image, regions=content_image)
    with pytest.raises(InputError, match="content has 2 and region 1's mask has 3"):
        run_stylizer(
            make_noise(2, 8, 8, 3), regions=style_region(content_image, mask=make_noise(3, 8, 8))
        )
