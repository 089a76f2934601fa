"""Material Maps and Save Material."""

import numpy as np
import pytest
import torch
from images import compute_mae, load_sample, make_noise, resize_bicubic
from PIL import Image
from tiles import WRAPPING_LAYOUTS, make_wave_tile

from styleloom import InputError, material_maps, read_image, save_material, tile_pattern


def make_bump(side=64, center=(24, 20)):
    y, x = torch.meshgrid(
        torch.arange(side) - center[0], torch.arange(side) - center[1], indexing="ij"
    )
    return (0.2 + 0.6 * (-(x**2 + y**2) / 60).exp())[None, ..., None]


def save_maps(color, directory, repeat="straight"):
    maps = material_maps(color, repeat=repeat)._asdict()
    del maps["preview"]
    files = save_material(color, directory, filename_prefix="rock", repeat=repeat, **maps).files
    return maps, {path.stem.split("_")[-1]: path for path in files}


@pytest.mark.parametrize("repeat", WRAPPING_LAYOUTS)
def test_maps_are_seamless_and_normals_have_unit_length(repeat):
    material = material_maps(make_wave_tile((97, 110), repeat), repeat=repeat)
    for data_map in material[:4]:
        pattern = tile_pattern(data_map, repeat=repeat, columns=2, rows=2).pattern
        for axis in (1, 2):  # A step or a crease at a seam would exceed the tile's own curvature.
            limit = data_map.diff(n=2, dim=axis).abs().max()
            assert pattern.diff(n=2, dim=axis).abs().max() < 1.3 * limit
    assert ((2 * material.normal - 1).norm(dim=3) - 1).abs().max() < 1e-5


def test_maps_do_not_depend_on_where_the_tile_starts():
    tile = load_sample("texture_gravel", (128, 128))
    expected, actual = material_maps(tile), material_maps(tile.roll((37, 51), (1, 2)))
    for first, second in zip(expected[:4], actual[:4], strict=True):
        assert compute_mae(first.roll((37, 51), (1, 2)), second) < 0.015


def test_normals_point_away_from_a_bump_in_both_conventions():
    opengl, directx = (
        material_maps(make_bump(), normal_format=name, depth=0.1).normal[0]
        for name in ("opengl", "directx")
    )
    assert opengl[24, 15, 0] < 0.45 < 0.55 < opengl[24, 25, 0]
    assert opengl[29, 20, 1] < 0.45 < 0.55 < opengl[19, 20, 1]
    torch.testing.assert_close(directx[..., 1], 1 - opengl[..., 1])
    assert torch.equal(directx[..., ::2], opengl[..., ::2])


def test_height_map_replaces_the_estimate_and_depth_sets_the_slope():
    ramp = (torch.arange(64) / 64).expand(1, 64, 64)[..., None]
    material = material_maps(make_noise(1, 64, 64, 3), height_map=ramp, depth=0.5, repeat="mirror")
    assert torch.equal(material.height, ramp)
    torch.testing.assert_close(2 * material.normal[0, 9, 30] - 1, torch.tensor([-1, 0, 2]) / 5**0.5)


def test_cavities_are_low_occluded_and_rough():
    for image, invert in ((1 - make_bump(), False), (make_bump(), True)):
        height, _, roughness, occlusion, _ = material_maps(image, invert_height=invert, depth=0.1)
        cavity, plain = (0, 24, 20), (0, 56, 52)
        assert height[cavity] < height[plain] - 0.3
        assert occlusion[cavity] < occlusion[plain] - 0.02
        assert roughness[cavity] > roughness[plain]


def test_plain_image_gives_a_flat_material():
    material = material_maps(torch.full((1, 40, 50, 3), 0.3), roughness=0.4)
    for data_map, expected in zip(material, ([0.5], [0.5, 0.5, 1], [0.4], [1]), strict=False):
        assert (data_map - torch.tensor(expected)).abs().max() < 1e-3


@pytest.mark.slow
def test_small_tile_predicts_a_large_one():
    tile = load_sample("texture_gravel", (256, 256))
    small, large = (material_maps(x).height for x in (tile, resize_bicubic(tile, (700, 700))))
    assert compute_mae(resize_bicubic(large, (256, 256)), small) < 0.03


def test_mirrored_cells_have_the_normals_of_the_mirrored_surface(tmp_path):
    maps, files = save_maps(make_bump(), tmp_path, "mirror")
    height = tile_pattern(maps["height"], repeat="mirror").unit
    expected = material_maps(height, height_map=height, depth=0.015).normal
    unit = tile_pattern(maps["normal"], repeat="mirror", normal_map=True).unit
    torch.testing.assert_close(unit, expected)
    assert (read_image(files["normal"]) - expected).abs().max() < 0.6 / 255
    assert {read_image(path).shape[1:3] for path in files.values()} == {(128, 128)}


def test_subpixel_drop_keeps_normals_at_unit_length():
    normal = material_maps(make_noise(1, 33, 32, 3), repeat="half-drop").normal
    unit = tile_pattern(normal, repeat="half-drop", normal_map=True).unit
    assert ((2 * unit - 1).norm(dim=3) - 1).abs().max() < 1e-5


@pytest.mark.parametrize("repeat", ["straight", "mirror"])
def test_every_cell_of_the_preview_is_lit_from_the_upper_left(repeat):
    gray = torch.full((1, 64, 64, 3), 0.5)
    preview = material_maps(gray, repeat=repeat, height_map=make_bump(), depth=0.1).preview[0]
    assert preview.shape == (128, 128, 3)
    for y, x in ((24, 20), (103, 107) if repeat == "mirror" else (88, 84)):
        assert preview[y - 4, x - 4, 0] > preview[y + 4, x + 4, 0] + 0.05


@pytest.mark.parametrize("repeat", ["third-drop", "mirror", "vertical"])
@pytest.mark.parametrize("shape", [(1, 1, 1, 3), (2, 1, 9, 4), (1, 7, 2, 1), (2, 37, 53, 4)])
def test_any_size_and_channel_count_gives_maps_in_range(shape, repeat):
    image = make_noise(*shape)
    material = material_maps(image, repeat=repeat)
    assert torch.equal(image, make_noise(*shape))
    assert {x.shape[:3] for x in material[:4]} == {shape[:3]}
    assert material.preview.shape[3] == max(3, shape[3])
    assert all(0 <= x.min() <= x.max() <= 1 for x in material)


def test_color_of_transparent_pixels_is_ignored():
    alpha = (make_bump() > 0.3).float()
    first, second = (
        material_maps(
            torch.cat([make_bump().where(alpha > 0, hidden).expand(-1, -1, -1, 3), alpha], 3)
        )
        for hidden in (0, make_noise(1, 64, 64, 1))
    )
    torch.testing.assert_close(first, second)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"depth": -1}, "depth is -1"),
        ({"normal_format": "metal"}, "normal_format .* opengl"),
        ({"height_map": torch.zeros(1, 8, 16, 1)}, "height_map is 16 x 8 px .* proportions"),
        ({"height_map": torch.zeros(3, 8, 8, 1)}, "height_map has 3"),
        ({"height_map": torch.full((1, 8, 8, 1), torch.nan)}, "height_map holds NaN"),
    ],
)
def test_invalid_input_is_named(settings, message):
    with pytest.raises(InputError, match=message):
        material_maps(make_noise(2, 8, 8, 3), **settings)


def test_data_maps_have_no_profile_or_gamma_and_height_has_16_bits(tmp_path):
    maps, files = save_maps(load_sample("texture_gravel", (48, 48)), tmp_path)
    modes = {"height": "I;16", "normal": "RGB", "roughness": "L", "occlusion": "L"}
    for name, mode in modes.items():
        with Image.open(files[name]) as file:
            assert file.mode == mode
            assert file.info.keys().isdisjoint({"icc_profile", "gamma", "srgb", "chromaticity"})
            samples = np.atleast_3d(np.array(file))
        assert abs(samples - maps[name][0].numpy() * np.iinfo(samples.dtype).max).max() < 0.51
    with Image.open(files["color"]) as file:
        assert "icc_profile" in file.info


def test_each_material_gets_its_own_number(tmp_path):
    color = make_noise(2, 8, 8, 3)
    save_material(color, tmp_path, filename_prefix="rock", height=color[:1, ..., :1])
    (path,) = save_material(color[:1], tmp_path, filename_prefix="rock").files
    assert path.name == "rock_00003_color.png"
    assert len([*tmp_path.iterdir()]) == 5


def test_error_or_cancellation_leaves_no_file(tmp_path):
    def cancel_late(fraction):
        if fraction > 0.6:
            raise KeyboardInterrupt

    color = make_noise(1, 8, 8, 3)
    with pytest.raises(InputError, match="roughness is a color image"):
        save_material(color, tmp_path, normal=color, roughness=color)
    with pytest.raises(InputError, match="normal has 1 channel"):
        save_material(color, tmp_path, normal=color[..., :1])
    with pytest.raises(KeyboardInterrupt):
        save_material(color, tmp_path, normal=color, progress=cancel_late)
    assert not [*tmp_path.iterdir()]
