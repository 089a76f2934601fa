"""Files as scanners, cameras and editors save them."""

import io
import multiprocessing
import os
import struct
import zlib

import cv2
import numpy as np
import pytest
import tifffile
import torch
from PIL import Image, ImageCms, ImageOps

from styleloom import InputError, read_image, write_image
from styleloom.core.files.image_reader import read_image_file
from styleloom.core.image.vips import import_pyvips

Y, X = np.mgrid[:32, :48]
RGB = np.dstack([X / 47, Y / 31, np.full(X.shape, 0.3)])
GRAY, ALPHA = RGB[..., :1], 0.25 + RGB[..., 1:2] / 2
RGBA, GRAY_RGBA = np.dstack([RGB, ALPHA]), np.dstack([GRAY, GRAY, GRAY, ALPHA])
IMAGE = Image.fromarray((RGB * 255).round().astype(np.uint8))
SRGB_PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


@pytest.fixture(autouse=True)
def _change_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def quantize(values, dtype="uint16"):
    scale = 1 if "float" in dtype else np.iinfo(dtype).max
    return (values * scale if scale == 1 else np.round(values * scale)).astype(dtype)


def measure_error(path, expected):
    """Return the largest difference from `expected`, in 8-bit levels."""
    image = read_image(path)[0].numpy()
    assert image.shape[2] == max(3, np.shape(expected)[-1])
    return np.abs(image - expected).max() * 255


def encode_srgb(linear):
    return np.where(linear > 0.0031308, 1.055 * linear ** (1 / 2.4) - 0.055, 12.92 * linear)


def create_linear_profile(color_space):
    profile = bytearray(SRGB_PROFILE)
    offset = profile.index(b"para") + 8
    profile[offset : offset + 8] = struct.pack(">HHI", 0, 0, 65536)
    profile[16:20] = color_space
    return bytes(profile.replace(b"rTRC", b"kTRC") if color_space == b"GRAY" else profile)


def create_exif(tags):
    exif = Image.Exif()
    exif.update(tags)
    return exif


def write_png(path, samples, before=(), after=()):
    """Write 16-bit gray or RGB, with extra chunks before and after IDAT."""
    header = struct.pack(">IIBB3x", *samples.shape[1::-1], 16, 2 if samples.ndim == 3 else 0)
    rows = zlib.compress(b"".join(b"\0" + row.astype(">u2").tobytes() for row in samples))
    chunks = b"IHDR" + header, *before, b"IDAT" + rows, *after, b"IEND"
    encoded = (struct.pack(f">I{len(x)}sI", len(x) - 4, x, zlib.crc32(x)) for x in chunks)
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(encoded))


def write_psd(path, bit_depth):
    resolution = b"8BIM\x03\xed\0\0" + struct.pack(">IIHHIHH", 16, 240 << 16, 1, 1, 240 << 16, 1, 1)
    header = struct.pack(">4sH6xHIIHHII", b"8BPS", 1, 3, 32, 48, bit_depth, 3, 0, len(resolution))
    planes = quantize(RGB, f"uint{bit_depth}").transpose(2, 0, 1).tobytes()
    path.write_bytes(header + resolution + bytes(6) + planes)


TIFF_LAYOUTS = {
    "planar": (RGB.transpose(2, 0, 1), {"planarconfig": "separate"}, RGB),
    "tiled big-endian BigTIFF": (RGB, {"tile": (16, 16), "byteorder": ">", "bigtiff": True}, RGB),
    "premultiplied": (np.dstack([RGB * ALPHA, ALPHA]), {"extrasamples": [1]}, RGBA),
    "spot channel": (RGBA, {"extrasamples": [0]}, RGB),
    "spot channel and alpha": (np.dstack([RGB, GRAY, ALPHA]), {"extrasamples": [0, 2]}, RGBA),
    "white is zero": (1 - GRAY[..., 0], {"photometric": "miniswhite"}, GRAY),
    "gray and alpha": (
        np.dstack([GRAY, ALPHA]),
        {"photometric": "minisblack", "extrasamples": [2]},
        GRAY_RGBA,
    ),
    "CMYK and alpha": (
        np.dstack([1 - RGB, GRAY / 2, ALPHA]),
        {"photometric": "separated", "extrasamples": [2]},
        np.dstack([RGB * (1 - GRAY / 2), ALPHA]),
    ),
}


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32"])
@pytest.mark.parametrize("layout", TIFF_LAYOUTS)
def test_tiff_layout_is_decoded(layout, dtype):
    samples, options, expected = TIFF_LAYOUTS[layout]
    options = {"photometric": "rgb", "planarconfig": "contig"} | options
    tifffile.imwrite("a.tif", quantize(samples, dtype), **options)
    assert measure_error("a.tif", expected) < (4 if dtype == "uint8" else 0.03)


@pytest.mark.parametrize(
    ("samples", "options", "expected"),
    [
        (RGB, {"photometric": "rgb", "tile": (16, 16)}, RGB),
        (np.dstack([GRAY, ALPHA]), {"photometric": "minisblack", "extrasamples": [2]}, GRAY_RGBA),
    ],
)
def test_planar_layout_unsupported_by_libvips_is_decoded_only_at_8_bits(samples, options, expected):
    planes = samples.transpose(2, 0, 1)
    tifffile.imwrite("a.tif", quantize(planes, "uint8"), planarconfig="separate", **options)
    assert measure_error("a.tif", expected) < 0.51
    tifffile.imwrite("a.tif", quantize(planes), planarconfig="separate", **options)
    with pytest.raises(InputError, match="planar layout"):
        read_image("a.tif")


@pytest.mark.parametrize(
    ("samples", "options", "message"),
    [
        (quantize(RGB, "uint8"), {"photometric": "cielab", "planarconfig": "separate"}, "planar"),
        (quantize(RGB, "float16"), {"photometric": "rgb", "planarconfig": "separate"}, "planar"),
        (quantize(GRAY), {"photometric": "miniswhite", "compression": "lzma"}, "compression"),
    ],
)
def test_tiff_that_both_decoders_would_misread_is_rejected(samples, options, message):
    tifffile.imwrite("a.tif", samples.transpose(2, 0, 1).squeeze(), **options)
    with pytest.raises(InputError, match=message):
        read_image("a.tif")


@pytest.mark.parametrize("scale", [1, 256])
@pytest.mark.parametrize("alpha", [[], [200]])
def test_lab_tiff_is_relative_to_d50(scale, alpha):
    samples = np.tile(np.array([153, -40, 30, *alpha]) * scale, (8, 8, 1))
    tifffile.imwrite(
        "a.tif",
        samples.astype("uint8" if scale == 1 else "uint16"),
        photometric="cielab",
        planarconfig="contig",
        extrasamples=[2] * len(alpha),
    )
    assert measure_error("a.tif", np.array([73, 162, 88, *alpha]) / 255) < 1.5


@pytest.mark.parametrize(
    ("mode", "name", "options"),
    [
        *(("RGB", f"a.{x}", {}) for x in ("bmp", "tga", "dds", "jp2", "ppm", "qoi", "sgi", "pcx")),
        *(("RGB", "a.tif", {"compression": x}) for x in ("lzma", "zstd", "packbits")),
        ("RGBA", "a.tga", {}),
        ("LA", "a.jp2", {}),
        ("1", "a.pbm", {}),
        ("L", "a.pgm", {}),
        ("1", "a.tif", {"compression": "group4"}),
        ("YCbCr", "a.tif", {}),
        ("P", "a.gif", {}),
        ("P", "a.tif", {}),
        ("CMYK", "a.jpg", {}),
        ("RGB", "a.webp", {}),
        ("RGB", "роза [1].png[page=2]", {"format": "PNG"}),
    ],
)
def test_8_bit_files_match_pillow(mode, name, options):
    IMAGE.convert(mode).save(name, **options)
    with Image.open(name) as image:
        expected = np.asarray(image.convert("RGBA" if "A" in mode else "RGB")) / 255
    assert measure_error(name, expected) < 1.01


@pytest.mark.parametrize("name", ["a.ppm", "a.pgm", "a.jp2", "a.png"])
def test_16_bit_samples_are_kept(name):
    expected = GRAY if name == "a.pgm" else RGB
    options = [cv2.IMWRITE_JPEG2000_COMPRESSION_X1000, 1000] if name == "a.jp2" else []
    cv2.imwrite(name, quantize(expected[..., ::-1]), options)
    assert measure_error(name, expected) < 0.01
    assert read_image_file(name).bit_depth == 16


def test_psd_has_pixels_and_dpi_at_8_bits_and_is_rejected_at_16(tmp_path):
    write_psd(tmp_path / "a.psd", 8)
    assert measure_error("a.psd", RGB) < 0.51
    assert read_image_file("a.psd").dpi == 240
    write_psd(tmp_path / "a.psd", 16)
    with pytest.raises(InputError, match="only 8-bit Photoshop"):
        read_image("a.psd")


@pytest.mark.parametrize("dtype", ["uint16", "float32"])
@pytest.mark.parametrize(
    ("profile_space", "photometric"),
    [(b"RGB ", "rgb"), (b"GRAY", "minisblack"), (b"RGB ", "minisblack")],
)
def test_profile_is_applied_at_full_precision(profile_space, photometric, dtype):
    linear = 0.002 + (RGB if photometric == "rgb" else GRAY) ** 3 / 2
    tifffile.imwrite(
        "a.tif",
        quantize(np.dstack([linear, ALPHA]), dtype),
        photometric=photometric,
        extrasamples=[2],
        iccprofile=create_linear_profile(profile_space),
    )
    assert measure_error("a.tif", np.dstack([encode_srgb(linear) + 0 * RGB, ALPHA])) < 0.25


def test_wide_gamut_profile_is_exact_at_16_bits():
    source = import_pyvips().Image.new_from_array(np.asarray(IMAGE), interpretation="srgb")
    profile = source.icc_transform("p3").get("icc-profile-data")
    p3_to_srgb = np.array(
        [[1.22494, -0.22494, 0], [-0.04206, 1.04206, 0], [-0.01964, -0.07864, 1.09827]]
    )
    tifffile.imwrite("a.tif", quantize(encode_srgb(RGB)), photometric="rgb", iccprofile=profile)
    assert measure_error("a.tif", encode_srgb((RGB @ p3_to_srgb.T).clip(0, 1))) < 0.75


@pytest.mark.skipif(not hasattr(os, "fork"), reason="requires fork")
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_forked_data_loader_can_read_and_write_png():
    names = [f"a.{extension}" for extension in ("jpg", "png", "tif", "webp", "gif")]
    for name in names:
        IMAGE.save(name, icc_profile=create_linear_profile(b"RGB "))
    import_pyvips().Image.black(64, 64).avg()  # Starts the threads that a child does not inherit.

    def copy_images():
        torch.set_num_threads(1)  # As a data loader's worker does.
        for name in names:
            write_image(read_image(name), "copy.png")

    child = multiprocessing.get_context("fork").Process(target=copy_images, daemon=True)
    child.start()
    child.join(timeout=30)
    assert child.exitcode == 0


def test_cmyk_profile_is_applied():
    cmyk = import_pyvips().Image.new_from_array(np.asarray(IMAGE)).icc_transform("cmyk")
    cmyk.tiffsave("a.tif")
    with Image.open("a.tif") as image:
        profile = io.BytesIO(image.info["icc_profile"])
        expected = ImageCms.profileToProfile(
            image, profile, ImageCms.createProfile("sRGB"), outputMode="RGB"
        )
    assert measure_error("a.tif", np.asarray(expected) / 255) < 3


def test_profile_of_another_color_space_is_ignored():
    IMAGE.save("a.tif", icc_profile=create_linear_profile(b"GRAY"))
    assert measure_error("a.tif", RGB) < 0.51


SWAPPED_PRIMARIES = struct.pack(">8I", 31270, 32900, 30000, 60000, 64000, 33000, 15000, 6000)


@pytest.mark.parametrize(
    ("chunks", "expected"),
    [
        ([b"gAMA" + (100000).to_bytes(4)], encode_srgb(RGB)),
        ([b"gAMA" + (55556).to_bytes(4)], encode_srgb(RGB**1.8)),
        ([b"gAMA" + (45455).to_bytes(4)], RGB),
        ([b"sRGB\0", b"gAMA" + (100000).to_bytes(4)], RGB),
        ([b"cHRM" + SWAPPED_PRIMARIES], RGB[..., [1, 0, 2]]),
    ],
)
def test_png_color_chunks_are_applied(tmp_path, chunks, expected):
    write_png(tmp_path / "a.png", quantize(RGB), chunks)
    assert measure_error("a.png", expected) < 0.1


@pytest.mark.parametrize("key", [[30000], [1000, 30000, 50000]])
def test_png_color_key_compares_all_16_bits(tmp_path, key):
    samples = np.where(X[..., None] < 24, key, np.add(key, 1)).squeeze()
    write_png(tmp_path / "a.png", samples, [b"tRNS" + np.array(key, ">u2").tobytes()])
    assert np.array_equal(read_image("a.png")[0, ..., 3], X >= 24)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.png", {}),
        ("a.tif", {}),
        ("a.tif", {"compression": "lzma"}),
        ("a.webp", {"lossless": True}),
        ("a.avif", {"quality": 100, "subsampling": "4:4:4"}),
    ],
)
def test_orientation_is_applied_once(name, options, orientation):
    IMAGE.save(name, exif=create_exif({274: orientation}), **options)
    reference = IMAGE.copy()
    reference.getexif()[274] = orientation
    assert measure_error(name, np.asarray(ImageOps.exif_transpose(reference)) / 255) < 4


def test_orientation_after_the_pixels_rotates_16_bits_and_resolution(tmp_path):
    resolution = b"pHYs" + struct.pack(">IIB", 23622, 11811, 1)
    exif = b"eXIf" + create_exif({274: 6}).tobytes().removeprefix(b"Exif\0\0")
    write_png(tmp_path / "a.png", quantize(RGB), [resolution], [exif])
    file = read_image_file("a.png", square_pixels=False)
    assert np.abs(file.image[0].numpy() - np.rot90(RGB, -1)).max() < 1 / 65535
    assert file.resolution == (300, 600)


def test_unequal_dpi_gives_square_pixels_without_new_colors():
    IMAGE.save("a.tif", dpi=(600, 300))
    assert read_image_file("a.tif").dpi == 600
    assert measure_error("a.tif", np.asarray(IMAGE).repeat(2, 0) / 255) < 0.001


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        *((f"a.{x}", {}, None) for x in ("png", "jpg", "tif", "webp", "gif")),
        *((f"a.{x}", {"dpi": (300, 300)}, 300) for x in ("png", "jpg", "tif", "bmp")),
        ("a.tif", {"dpi": (37.5, 37.5)}, 37.5),
        ("a.tif", {"resolution": 118, "resolution_unit": 3}, pytest.approx(299.72)),
        ("a.tif", {"resolution": 72, "resolution_unit": 1}, None),
        ("a.jpg", {"exif": create_exif({274: 1})}, None),
        ("a.jpg", {"exif": create_exif({282: 100, 283: 100, 296: 3})}, 254),
        ("a.jpg", {"exif": create_exif({282: 72, 283: 72}), "dpi": (300, 300)}, 300),
        ("a.webp", {"exif": create_exif({282: 240, 283: 240, 296: 2})}, 240),
    ],
)
def test_dpi_is_read_from_metadata(name, options, expected):
    IMAGE.save(name, **options)
    assert read_image_file(name).dpi == expected


@pytest.mark.parametrize("extension", ["gif", "png", "webp", "tif", "mpo", "avif"])
def test_multiple_frames_are_rejected(extension):
    frames = [IMAGE.rotate(90), IMAGE.rotate(180)]
    IMAGE.save(f"a.{extension}", save_all=True, append_images=frames)
    with pytest.raises(InputError, match="3 frames or pages"):
        read_image(f"a.{extension}")


@pytest.mark.parametrize("auxiliary", [IMAGE.reduce(2), IMAGE.convert("L")])
def test_jpeg_preview_or_gain_map_is_not_a_frame(auxiliary):
    IMAGE.save("a.jpg", "MPO", save_all=True, append_images=[auxiliary], quality=100, subsampling=0)
    assert measure_error("a.jpg", RGB) < 5


@pytest.mark.parametrize("steps", [(1, 2, 4), (4, 1)])
def test_tiff_thumbnail_or_pyramid_level_is_not_a_page(steps):
    with tifffile.TiffWriter("a.tif") as writer:
        for step in steps:
            writer.write(quantize(RGB[::step, ::step]), subfiletype=int(step > 1))
    assert measure_error("a.tif", RGB) < 0.01


@pytest.mark.parametrize("name", ["a.dng", "a.NEF", "renamed.tif"])
def test_camera_raw_file_is_rejected(name):
    with tifffile.TiffWriter(name) as writer:
        writer.write(quantize(RGB[::4, ::4]), subfiletype=1, subifds=1)
        writer.write(quantize(RGB))
    with pytest.raises(InputError, match="camera raw"):
        read_image(name)


def test_hdr_files_are_rejected(tmp_path):
    tifffile.imwrite("a.tif", quantize(RGB * 255, "float32"), photometric="rgb")
    with pytest.raises(InputError, match="255 times white"):
        read_image("a.tif")
    write_png(tmp_path / "a.png", quantize(RGB), [b"cICP\x09\x10\0\x01"])
    with pytest.raises(InputError, match="HDR"):
        read_image("a.png")


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("fraction", [0, 0.02, 0.5, 0.9])
@pytest.mark.parametrize(
    "name", ["png", "jpg", "tif", "tiled", "webp", "gif", "bmp", "jp2", "avif"]
)
def test_truncated_file_is_rejected(tmp_path, name, fraction):
    path = tmp_path / f"a.{name}"
    if name == "tiled":
        tifffile.imwrite(path, quantize(RGB), tile=(16, 16), compression="zlib")
    else:
        IMAGE.save(path)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * fraction)])
    with pytest.raises(InputError, match=path.name):
        read_image(path)


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}])
def test_truncated_jpeg_with_end_marker_is_rejected(tmp_path, options):
    IMAGE.save("a.jpg", quality=95, **options)
    data = (tmp_path / "a.jpg").read_bytes()
    restart_offsets = [data.index(b"\xff\xd0")] if "restart_marker_rows" in options else []
    for length in (len(data) - 20, *restart_offsets):
        (tmp_path / "a.jpg").write_bytes(data[:length] + b"\xff\xd9")
        with pytest.raises(InputError, match=r"a\.jpg: it is damaged, truncated"):
            read_image("a.jpg")


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("marker", [b"\xff\xdb", b"\xff\xd9"], ids=["header", "end"])
def test_jpeg_with_extraneous_bytes_equals_clean_file(tmp_path, marker, progressive):
    IMAGE.save("a.jpg", progressive=progressive)
    data = (tmp_path / "a.jpg").read_bytes()
    (tmp_path / "b.jpg").write_bytes(data.replace(marker, bytes(30) + marker, 1))
    assert read_image("b.jpg").equal(read_image("a.jpg"))


def test_rewritten_file_is_read_again():
    for level in (0, 255):
        Image.new("L", (4, 4), level).save("a.png")
        assert measure_error("a.png", [level / 255]) == 0


@pytest.mark.parametrize("name", ["a.png", "a.bmp"])
def test_max_pixels_applies_instead_of_pillow_limit(monkeypatch, name):
    IMAGE.save(name)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10)
    assert read_image(name).shape == (1, 32, 48, 3)
    monkeypatch.setattr("styleloom.core.base.memory.MAX_PIXELS", 1000)
    with pytest.raises(InputError, match="48x32"):
        read_image(name)


def test_max_side_subsamples_the_image():
    IMAGE.save("a.png")
    assert read_image_file("a.png", max_side=16).image.shape == (1, 11, 16, 3)
