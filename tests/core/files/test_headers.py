"""Properties of the header parsers: metadata round trips, and errors for damaged files."""

import io
from contextlib import suppress

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from images import make_noise
from PIL import Image, ImageCms

from styleloom import InputError, write_image
from styleloom.core.base import memory
from styleloom.core.files.image_reader import read_image_file

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # Pillow warns about damaged tags.

PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
SIGNATURES = [b"", b"II*\0\x08\0\0\0", b"MM\0+", b"\x89PNG\r\n\x1a\n", b"\xff\xd8\xff", b"8BPS"]
FORMATS = ["AVIF", "BMP", "GIF", "JPEG", "JPEG2000", "PNG", "PPM", "TIFF", "WEBP"]
EXAMPLE_COUNT = 40


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return tmp_path_factory.mktemp("headers")


@pytest.fixture(scope="module", params=FORMATS)
def valid_file(request):
    image = Image.fromarray((255 * make_noise(9, 12, 3)).byte().numpy())
    exif, file = Image.Exif(), io.BytesIO()
    exif.update({274: 6, 282: 300, 283: 300})
    image.save(file, request.param, dpi=(300, 300), exif=exif, icc_profile=PROFILE)
    return file.getvalue()


@pytest.fixture(autouse=True, scope="module")
def _limit_pixel_count():
    """A damaged size field must not make a test allocate gigabytes."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(memory, "MAX_PIXELS", 10**5)
        yield


def read_bytes_as_image(directory, data):
    (directory / "input").write_bytes(data)
    return read_image_file(directory / "input").image


def assert_image_or_input_error(directory, data):
    with suppress(InputError):
        image = read_bytes_as_image(directory, data)
        assert image.shape[3] in (3, 4)
        assert 0 <= image.min() <= image.max() <= 1


@given(
    extension=st.sampled_from(["png", "tif"]),
    shape=st.tuples(st.integers(1, 20), st.integers(1, 20), st.sampled_from([3, 4])),
    bit_depth=st.sampled_from([8, 16]),
    dpi=st.integers(2, 9600),
)
def test_lossless_round_trip_preserves_pixels_bit_depth_and_dpi(
    directory, extension, shape, bit_depth, dpi
):
    white_level = 2**bit_depth - 1
    image = (make_noise(1, *shape) * white_level).ceil() / white_level  # Alpha is never zero.
    write_image(image, directory / f"a.{extension}", dpi, bit_depth=bit_depth)
    file = read_image_file(directory / f"a.{extension}")
    assert torch.equal(file.image, image)
    assert (file.bit_depth, file.dpi) == (bit_depth, dpi)


@given(extension=st.sampled_from(["jpg", "tif", "webp"]), dpi=st.floats(10, 9600))
def test_round_trip_preserves_fractional_dpi(directory, extension, dpi):
    write_image(make_noise(1, 2, 2, 3), directory / f"a.{extension}", dpi)
    assert read_image_file(directory / f"a.{extension}").dpi == pytest.approx(dpi, abs=0.03)


@settings(max_examples=4 * EXAMPLE_COUNT)
@given(signature=st.sampled_from(SIGNATURES), data=st.binary(max_size=200))
def test_arbitrary_bytes_give_image_or_input_error(directory, signature, data):
    assert_image_or_input_error(directory, signature + data)


@settings(max_examples=EXAMPLE_COUNT)
@given(data=st.data())
def test_truncated_file_gives_complete_image_or_input_error(directory, valid_file, data):
    length = data.draw(st.integers(0, len(valid_file) - 1))
    expected = read_bytes_as_image(directory, valid_file)
    with suppress(InputError):
        assert torch.equal(read_bytes_as_image(directory, valid_file[:length]), expected)


@settings(max_examples=EXAMPLE_COUNT)
@given(data=st.data())
def test_corrupted_file_gives_image_or_input_error(directory, valid_file, data):
    offsets, corrupted = st.integers(0, len(valid_file) - 1), bytearray(valid_file)
    for offset, value in data.draw(st.lists(st.tuples(offsets, st.integers(0, 255)), min_size=1)):
        corrupted[offset] = value
    assert_image_or_input_error(directory, corrupted)
