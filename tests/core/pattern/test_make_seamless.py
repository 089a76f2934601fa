"""Make Seamless, and Repeat Pad and Crop, which use the same seam blending."""

import pytest
import torch
import torch.nn.functional as F
from images import (
    apply_jpeg_compression,
    compute_gradient_energy,
    load_sample,
    make_noise,
    resize_bicubic,
)
from tiles import (
    WRAPPING_LAYOUTS,
    add_frame,
    create_flat_tile,
    generate_tile_sizes,
    has_invisible_seams,
    make_wave_tile,
)

from styleloom import (
    InputError,
    colorway,
    keep_symmetry,
    make_seamless,
    pattern_mask,
    reduce_colors,
    repeat_crop,
    repeat_pad,
    tile_pattern,
    wallpaper_symmetry,
)


def make_gradient_noise(size):
    """Return uniform noise on a strong gradient, where cuts, blur and ghosting are measurable."""
    y, x = (torch.linspace(0, 0.25, side) for side in size)
    noise = resize_bicubic(make_noise(1, size[0] // 2, size[1] // 2, 3), size)
    return 0.15 + (y[:, None] + x)[..., None] + 0.15 * noise


@pytest.mark.slow
@pytest.mark.parametrize("repeat", WRAPPING_LAYOUTS)
def test_output_is_seamless_and_center_is_unchanged(repeat):
    for size in generate_tile_sizes(repeat, 2, 150, 600):
        image = make_gradient_noise(size)
        tile = make_seamless(image, repeat=repeat)
        assert tile.shape == image.shape
        assert not has_invisible_seams(image, repeat)
        assert has_invisible_seams(tile, repeat, radius=3), size
        rows, columns = (slice(side // 4, -side // 4) for side in size)
        assert torch.equal(tile[:, rows, columns], image[:, rows, columns])


@pytest.mark.slow
@pytest.mark.parametrize("repeat", WRAPPING_LAYOUTS)
def test_smooth_image_yields_a_pattern_without_discontinuities(repeat):
    image = make_wave_tile((400, 460), "straight")[:, :301, :333]
    pattern = tile_pattern(make_seamless(image, repeat=repeat), repeat=repeat).pattern
    assert max(pattern.diff(dim=axis).abs().max() for axis in (1, 2)) < 0.04
    assert tile_pattern(image, repeat=repeat).seam > 5


def test_seam_has_no_ghosting_or_mirroring():
    image = make_gradient_noise((384, 384))
    rolled = make_seamless(image).roll(192, 2)
    # Cross-fading two independent noise images scales the contrast by 0.7.
    assert min(map(compute_gradient_energy, rolled.split(8, 2))) > 0.9 * compute_gradient_energy(
        image
    )
    detail = rolled.diff(dim=1)
    sides = torch.stack([detail[:, :, 192:220].flatten(), detail[:, :, 164:192].flip(2).flatten()])
    assert sides.corrcoef()[0, 1] < 0.15


def test_cut_avoids_motifs():
    y, x = torch.meshgrid(torch.arange(300.0), torch.arange(300.0), indexing="ij")
    dots = ((y % 64 - 30).hypot((x + y // 64 * 23) % 64 - 32) < 14).float()[None, ..., None]
    pattern = tile_pattern(make_seamless(dots, repeat="horizontal"), repeat="horizontal").pattern

    def measure_straight_edges(image):
        return F.avg_pool1d(image[0, ..., 0].diff(dim=1).abs().T[None], 14, 1).max()

    assert measure_straight_edges(tile_pattern(dots, repeat="horizontal").pattern) == 1
    assert measure_straight_edges(pattern) < 0.8


def test_seamless_input_is_unchanged():
    for tile, repeat in (
        (load_sample("content_butterfly_motif", (200, 200)), "half-drop"),
        (make_wave_tile((201, 180), "third-drop"), "third-drop"),
        (
            wallpaper_symmetry(load_sample("style_monet_cliff_walk", (150, 150)), group="p4m"),
            "straight",
        ),
        (make_seamless(load_sample("style_signac_calanque", (200, 200))), "straight"),
        (load_sample("content_lake", (90, 120)), "mirror"),
    ):
        assert torch.equal(make_seamless(tile, repeat=repeat), tile)


@pytest.mark.slow
@pytest.mark.parametrize("repeat", WRAPPING_LAYOUTS)
@pytest.mark.parametrize("scale", [0.6, 1, 1.37, 4])
def test_crop_is_seamless_after_scaling_and_editing(repeat, scale):
    def scale_and_edit(image):
        size = tuple(round(scale * side) for side in image.shape[1:3])
        return 0.5 * resize_bicubic(image, size) + 0.5 * make_gradient_noise(size)

    (size,) = generate_tile_sizes(f"{repeat}{scale}", 1, 150, 260)
    tile = make_wave_tile(size, repeat)
    padded, padding = repeat_pad(tile, repeat=repeat)
    result = repeat_crop(scale_and_edit(padded), padding)
    assert result.shape[1:3] == pytest.approx([scale * side for side in size], abs=1)
    assert has_invisible_seams(result, repeat, radius=2)
    assert not has_invisible_seams(scale_and_edit(tile), repeat, radius=2)


def test_crop_rejects_missing_padding():
    with pytest.raises(InputError, match=r"padding .* Repeat Pad"):
        repeat_crop(make_noise(1, 8, 8, 3), None)


@pytest.mark.parametrize("name", ["bricks", "checks", "stripes", "gingham", "grid"])
def test_design_edge_on_the_border_is_not_a_seam(name):
    clean = create_flat_tile(name)
    for tile in (clean, apply_jpeg_compression(clean, 80), clean + 0.05 * make_noise(*clean.shape)):
        for repeat in ("straight", "half-drop", "horizontal", "vertical"):
            assert tile_pattern(tile, repeat=repeat).seam < 1.2
            assert torch.equal(make_seamless(tile, repeat=repeat), tile)


def test_copied_pixels_keep_values_outside_the_unit_range(content_image):
    image = 3 * resize_bicubic(content_image, (64, 64)) - 0.5
    assert torch.equal(make_seamless(image)[:, 16:48, 16:48], image[:, 16:48, 16:48])
    assert torch.equal(tile_pattern(image).pattern, image.repeat(1, 3, 3, 1))
    assert torch.equal(repeat_crop(*repeat_pad(image)), image)


@pytest.mark.slow
@pytest.mark.parametrize("repeat", WRAPPING_LAYOUTS)
@pytest.mark.parametrize(("width", "level"), [(1, 0.0), (3, 1.0), (6, 0.3)])
def test_frame_is_measured_and_removed(repeat, width, level):
    framed = add_frame(make_wave_tile((144, 144), repeat), width, level)
    assert tile_pattern(framed, repeat=repeat).seam > 3
    assert tile_pattern(make_seamless(framed, repeat=repeat), repeat=repeat).seam < 1.5


def test_frame_is_measured_on_flat_art_and_in_mirror_layout():
    assert tile_pattern(add_frame(create_flat_tile("bricks"), 1, 0.0)).seam > 3
    assert (
        tile_pattern(add_frame(make_wave_tile((96, 96), "straight"), 1, 0.0), repeat="mirror").seam
        > 3
    )


@pytest.mark.parametrize(
    ("name", "level"), [("content_butterfly_motif", 1), ("style_morris_wandle", 0.5)]
)
def test_frame_with_less_contrast_than_the_design_is_measured(name, level):
    assert tile_pattern(add_frame(load_sample(name, (256, 256)), 1, level)).seam > 2


def test_interior_line_does_not_hide_a_seam(content_image):
    image = content_image.clone()
    image[:, 90:94] = image[:, :, 120:124] = 0
    assert tile_pattern(image).seam > 3
    assert tile_pattern(create_flat_tile("bricks") * torch.linspace(0.6, 1, 128)[:, None]).seam > 3


WRONG_CROP_INPUTS = {
    "without its padding": lambda tile, padded: resize_bicubic(tile, (200, 200)),
    "aspect ratio": lambda tile, padded: padded[:, :192],
    "rotated": lambda tile, padded: padded.rot90(1, (1, 2)),
    "flipped": lambda tile, padded: padded.flip(2),
    "cropped": lambda tile, padded: padded[:, 16:-16, 16:-16],
    "does not resemble": lambda tile, padded: load_sample("content_street", (256, 256)),
}


@pytest.mark.parametrize("message", WRONG_CROP_INPUTS)
def test_crop_rejects_other_images(content_image, message):
    tile = resize_bicubic(content_image, (128, 128))
    padded, padding = repeat_pad(tile)
    with pytest.raises(InputError, match=message):
        repeat_crop(WRONG_CROP_INPUTS[message](tile, padded), padding)


def test_crop_accepts_edited_images_and_other_tiles_with_equal_padding(content_image, style_image):
    padded, padding = repeat_pad(resize_bicubic(content_image, (128, 128)))
    for image in (
        1 - padded,
        (padded + resize_bicubic(style_image, (256, 256))) / 2,
        padded + make_noise(*padded.shape) - 0.5,
        repeat_pad(resize_bicubic(style_image, (128, 128)))[0],
    ):
        assert repeat_crop(image, padding).shape == (1, 128, 128, 3)


def crop_with_small_padding(image):
    return repeat_crop(image, repeat_pad(make_noise(1, 8, 8, 3))[1])


@pytest.mark.parametrize(
    "operation",
    [make_seamless, colorway, reduce_colors, pattern_mask, keep_symmetry, crop_with_small_padding],
)
def test_pixel_limit_is_checked_before_allocation(operation):
    with pytest.raises(InputError, match=r"24000x24000.*536"):
        operation(torch.zeros(1, 1, 1, 3).expand(1, 24000, 24000, 3))
