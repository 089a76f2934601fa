import json
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
import torch
from comfy_host import report_missing
from images import make_noise
from PIL import Image

from styleloom import InputError, reduce_colors, save_for_print
from styleloom.core.printing.formats import FORMATS

METADATA = {"prompt": {"1": 'rosé 薔薇 <b>"{x}"\n'}, "workflow": {"nodes": []}}


def read_exiftool_tags(path):
    if not shutil.which("exiftool"):
        report_missing("exiftool is not on the PATH")
    command = ["exiftool", "-json", "-n", "-validate", "-all", path]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)[0]


def get_dpi(tags):
    if "PixelsPerUnitX" in tags:
        return [round(tags[f"PixelsPerUnit{axis}"] * 0.0254) for axis in "XY"]
    assert tags["ResolutionUnit"] == 2
    return [tags["XResolution"], tags["YResolution"]]


def list_files(directory):
    return sorted(path for path in directory.rglob("*") if path.is_file())


@pytest.mark.parametrize("format", ["png", "png-16", "tiff", "tiff-16", "jpeg"])
def test_exiftool_reads_size_profile_and_workflow(tmp_path, content_image, format):
    (path,), report = save_for_print(
        content_image, tmp_path, dpi=254, format=format, metadata=METADATA
    )
    tags = read_exiftool_tags(path)
    assert report == "256 x 192 px at 254 DPI: 2.56 x 1.92 cm, 1.01 x 0.76 in"
    assert tags["Validate"].split()[0] == "0"  # The error count.
    assert tags["FileType"] == format.removesuffix("-16").upper()
    assert (tags["ImageWidth"], tags["ImageHeight"], *get_dpi(tags)) == (256, 192, 254, 254)
    assert "sRGB" in tags["ProfileDescription"]
    bits = str(tags.get("BitDepth") or tags["BitsPerSample"]).split()[0]
    assert bits == ("16" if "16" in format else "8")
    if "png" in format:
        assert {key: json.loads(tags[key.title()]) for key in METADATA} == METADATA
    else:
        assert json.loads(tags["ImageDescription"]) == METADATA


@pytest.mark.parametrize("format", ["png", "png-16", "tiff", "tiff-16"])
@pytest.mark.parametrize("shape", [(9, 7, 1), (3, 4, 3), (1, 1, 3), (9, 7, 4)])
def test_lossless_formats_store_rounded_pixel_values(tmp_path, format, shape):
    image = make_noise(1, *shape).clamp(min=0.01)  # Colors under zero alpha are erased.
    max_level = 65535 if "16" in format else 255
    (path,), _ = save_for_print(image, tmp_path, format=format)
    # OpenCV multiplies an 8-bit TIFF by its alpha, and Pillow cannot read 16 bits.
    if max_level == 255:
        decoded = np.asarray(Image.open(path))
    else:
        decoded = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)[..., [2, 1, 0, 3][: max(3, shape[2])]]
    assert (decoded == (image[0] * max_level).round().numpy()).all()


def test_jpeg_composites_on_white_and_reports_omitted_metadata(tmp_path):
    long_metadata = {"workflow": "x" * 70_000}
    (path,), report = save_for_print(
        torch.zeros(1, 8, 8, 4), tmp_path, format="jpeg", metadata=long_metadata
    )
    assert np.asarray(Image.open(path)).min() == 255
    assert Image.open(path).info["dpi"] == (300, 300)
    assert "too long for a JPEG" in report


@pytest.mark.slow
@pytest.mark.parametrize("format", ["screens-png", "screens-tiff"])
@pytest.mark.parametrize("has_alpha", [False, True])
def test_screens_match_the_separations(tmp_path, content_image, format, has_alpha):
    alpha = torch.ones_like(content_image[..., :1])
    alpha[:, :20] = 0
    reduced = reduce_colors(
        torch.cat([content_image, alpha], 3) if has_alpha else content_image, colors=4
    )
    (indexed, *films), _ = save_for_print(reduced.image, tmp_path, dpi=150, format=format)
    assert [film.stem for film in films] == [f"StyleLoom_00001_{ink[1:]}" for ink in reduced.inks]
    for film, mask in zip(films, reduced.separations, strict=True):
        assert Image.open(film).mode == "1"
        assert (~np.asarray(Image.open(film)) == mask.numpy()).all()
    indexed_rgba = np.asarray(Image.open(indexed).convert("RGBA"))
    assert Image.open(indexed).mode == "P"
    assert (indexed_rgba[20:, :, :3] == (reduced.image[0, 20:, :, :3] * 255).round().numpy()).all()
    assert (indexed_rgba[:20, :, :3] == 255).all() == has_alpha
    assert (
        get_dpi(read_exiftool_tags(films[0])) == get_dpi(read_exiftool_tags(indexed)) == [150, 150]
    )
    assert "sRGB" in read_exiftool_tags(indexed)["ProfileDescription"]


def test_concurrent_saves_overwrite_no_file(tmp_path):
    (tmp_path / "rose_00007.png").write_bytes(b"existing")
    images = torch.arange(16.0).view(8, 2, 1, 1, 1) / 255
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda x: save_for_print(x, tmp_path, filename_prefix="rose"), images))
    existing, *saved = list_files(tmp_path)
    assert existing.read_bytes() == b"existing"
    assert sorted(Image.open(path).getpixel((0, 0))[0] for path in saved) == list(range(16))


def test_failure_within_a_batch_leaves_no_files(tmp_path, content_image):
    batch = torch.cat([reduce_colors(content_image).image, content_image])
    with pytest.raises(InputError, match=r"images has \d+ colors.*Reduce Colors"):
        save_for_print(batch, tmp_path, format="screens-png")
    # The indexed file's name is within the 255-byte limit, and the first film's exceeds it.
    with pytest.raises(InputError, match="Cannot save"):
        save_for_print(batch[:1], tmp_path, filename_prefix="x" * 242, format="screens-png")
    assert list_files(tmp_path) == []


@pytest.mark.parametrize(
    "prefix", ["../x", "a/../../x", "..\\x", "{root}/x", "C:\\x", "link/x", "link/new/x", "a\0b"]
)
def test_prefix_outside_the_output_directory_is_rejected(tmp_path, prefix):
    (tmp_path / "output").mkdir()
    (tmp_path / "output/link").symlink_to(tmp_path)
    prefix = prefix.format(root=tmp_path)
    with pytest.raises(InputError, match="filename_prefix"):
        save_for_print(make_noise(1, 2, 2, 3), tmp_path / "output", filename_prefix=prefix)
    assert [path.name for path in tmp_path.iterdir()] == ["output"]


def test_special_characters_in_prefix_are_literal(tmp_path):
    prefix = "été 2027/100% {rose} (v1.2) [a]+"
    for counter in (1, 2):
        (path,), _ = save_for_print(make_noise(1, 2, 2, 3), tmp_path, filename_prefix=prefix)
        assert path == tmp_path / f"{prefix}_0000{counter}.png"


@pytest.mark.parametrize(
    ("prefix", "expected"),
    [
        ('what? "rose" <a|b>*', "what_ _rose_ _a_b___00001.png"),
        ("NUL/spring./con", "_NUL/spring_/con_00001.png"),
        ("aux.v2", "_aux.v2_00001.png"),
    ],
)
def test_names_are_valid_on_windows(tmp_path, prefix, expected):
    (path,), _ = save_for_print(make_noise(1, 2, 2, 3), tmp_path, filename_prefix=prefix)
    assert path == tmp_path / expected


def test_counter_ignores_files_with_other_prefixes(tmp_path):
    for name in ("20270107_00009.png", "12345_00009.tif", "20270107.png", "00003_B23A2E.tif"):
        (tmp_path / f"rose_{name}").touch()
    (path,), _ = save_for_print(make_noise(1, 2, 2, 3), tmp_path, filename_prefix="rose")
    assert path.name == "rose_00004.png"


@pytest.mark.parametrize("key", ["", "x" * 80, " a", "a\0b", "a\n", "薔薇", 3])
def test_invalid_metadata_key_is_rejected(tmp_path, key):
    with pytest.raises(InputError, match="metadata has the key"):
        save_for_print(make_noise(1, 2, 2, 3), tmp_path, metadata={key: 1})


@pytest.mark.parametrize("format", ["png", "png-16", "screens-png"])
def test_workflow_is_in_the_chunk_type_that_comfyui_reads(tmp_path, format):
    files, _ = save_for_print(torch.ones(1, 2, 2, 3), tmp_path, format=format, metadata=METADATA)
    assert b'tEXtworkflow\0{"nodes": []}' in files[0].read_bytes()


@pytest.mark.parametrize("format", FORMATS)
def test_colors_under_zero_alpha_do_not_affect_the_file(tmp_path, format):
    images = torch.full((2, 8, 8, 4), 0.2)
    images[..., :4, 3], images[..., 4:, 3] = 1, 1e-6
    images[1, :, 4:, :3] = make_noise(8, 4, 3)
    files, _ = save_for_print(images, tmp_path, format=format)
    contents = [path.read_bytes() for path in files]
    assert contents[: len(files) // 2] == contents[len(files) // 2 :]


def test_indexed_tiff_distinguishes_unprinted_pixels_from_white_ink(tmp_path):
    image = torch.tensor([[[[1, 1, 1, 1], [0.75, 0.75, 0.75, 1], [1, 1, 1, 0]]]])
    files, _ = save_for_print(image, tmp_path, format="screens-tiff")
    assert np.asarray(Image.open(files[0]).convert("L")).tolist() == [[255, 191, 128]]


@pytest.mark.parametrize("format", ["png", "png-16", "tiff", "tiff-16", "jpeg", "screens-png"])
@pytest.mark.parametrize("error_type", [KeyboardInterrupt, InterruptedError])
def test_cancellation_during_encoding_propagates_and_leaves_no_files(tmp_path, format, error_type):
    def cancel_once_encoding_starts(fraction):
        if 0.2 <= fraction < 1:
            raise error_type

    with pytest.raises(error_type):
        save_for_print(
            make_noise(1, 64, 64, 3).round(),
            tmp_path,
            format=format,
            progress=cancel_once_encoding_starts,
        )
    assert list_files(tmp_path) == []


@pytest.mark.parametrize("format", ["png", "tiff-16"])
def test_progress_increases_during_the_encoding_of_one_image(tmp_path, format):
    fractions = []
    save_for_print(make_noise(1, 4000, 500, 3), tmp_path, format=format, progress=fractions.append)
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1
    assert len({fraction for fraction in fractions if 0.2 < fraction < 1}) > 2
