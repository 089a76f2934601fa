"""Round trips through `write_image` and `read_image`."""

import numpy as np
import pytest
import torch
from images import make_noise
from PIL import Image, ImageCms

from styleloom import InputError, read_image, save_for_print, write_image


@pytest.mark.parametrize("channel_count", [3, 4])
def test_png_round_trip_rounds_to_the_nearest_level(tmp_path, channel_count):
    image = make_noise(1, 5, 7, channel_count).clamp(
        min=0.01
    )  # Colors under zero alpha are erased.
    write_image(image, tmp_path / "né w.PNG")
    assert (read_image(tmp_path / "né w.PNG") - image).abs().max() <= 0.501 / 255


def test_exif_rotation_is_applied(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (8, 4)).save(tmp_path / "rotated.jpg", exif=exif)
    assert read_image(tmp_path / "rotated.jpg").shape == (1, 8, 4, 3)


def test_16_bit_gray_is_scaled_to_unit_range(tmp_path):
    Image.fromarray(np.array([[0, 16384, 65535]], np.uint16)).save(tmp_path / "gray16.png")
    assert read_image(tmp_path / "gray16.png")[0, 0, :, 0].tolist() == pytest.approx(
        [0, 0.25, 1], abs=1e-4
    )


@pytest.mark.parametrize(("mode", "name"), [("CMYK", "a.tiff"), ("P", "a.png"), ("RGB", "a.webp")])
def test_color_is_preserved_in_each_mode(tmp_path, mode, name):
    Image.new("RGB", (8, 8), (255, 0, 0)).convert(mode).save(tmp_path / name)
    assert read_image(tmp_path / name)[0, 4, 4].tolist() == pytest.approx([1, 0, 0], abs=0.02)


def test_icc_profile_preserves_alpha(tmp_path):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    Image.new("RGBA", (2, 2), (255, 0, 0, 51)).save(tmp_path / "a.png", icc_profile=profile)
    assert read_image(tmp_path / "a.png")[0, 0, 0].tolist() == pytest.approx(
        [1, 0, 0, 0.2], abs=0.01
    )


def test_failed_write_leaves_directory_unchanged(tmp_path):
    (tmp_path / "old.jpg").write_bytes(b"old")
    with pytest.raises(InputError, match=r"old\.jpg"):
        write_image(torch.zeros(1, 2, 2, 4), tmp_path / "old.jpg")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_profile_with_other_primaries_is_applied(tmp_path):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"....").replace(b"gXYZ", b"rXYZ").replace(b"....", b"gXYZ")
    for mode in ("RGB", "P"):
        Image.new("RGB", (2, 2), "red").convert(mode).save(tmp_path / "a.png", icc_profile=swapped)
        assert read_image(tmp_path / "a.png")[0, 0, 0].tolist() == pytest.approx(
            [0, 1, 0], abs=0.02
        )


@pytest.mark.parametrize("format", ["png-16", "tiff-16"])
@pytest.mark.parametrize("channel_count", [3, 4])
def test_16_bit_round_trip_preserves_precision(tmp_path, format, channel_count):
    image = make_noise(1, 5, 7, channel_count)
    (path,), _ = save_for_print(image, tmp_path, format=format)
    assert (read_image(path) - image).abs().max() < 1 / 65535


def test_nan_is_not_written(tmp_path):
    with pytest.raises(InputError, match="image holds NaN"):
        write_image(torch.full((2, 2), torch.nan), tmp_path / "a.png")


@pytest.mark.parametrize("extension", ["png", "tif", "webp", "avif", "tga", "gif"])
def test_colors_under_zero_alpha_are_not_written(tmp_path, extension):
    first, second = make_noise(1, 8, 8, 4), make_noise(1, 8, 8, 4).clone()
    first[:, 4:, :, 3], second[:, 4:] = 0, 0
    for name, image in {"first": first, "second": second}.items():
        write_image(image, tmp_path / f"{name}.{extension}")
    assert len({path.read_bytes() for path in tmp_path.iterdir()}) == 1


def test_opaque_rgba_is_written_as_jpeg(tmp_path):
    write_image(torch.ones(1, 8, 8, 4), tmp_path / "a.jpg")
    assert torch.equal(read_image(tmp_path / "a.jpg"), torch.ones(1, 8, 8, 3))
