import cv2
import numpy as np
import pytest
import torch
from images import load_sample

from styleloom import InputError, colorway, reduce_colors, select_shared_inks

BRAND = "Ecru #FBF3E4, Blush #F2B5A0, 茜色 #D9594C, Sage #6B8F71, Ink #22333B"


@pytest.fixture(scope="module")
def painting():
    return load_sample("style_monet_cliff_walk", (64, 80))


def convert_to_bytes(image):
    return (image[0] * 255).round().byte().numpy()


def create_fill(*rgb):
    return (torch.tensor(rgb) / 255).expand(1, 8, 8, 3)


def compute_detail(image):
    luma = cv2.cvtColor(image[0].numpy(), cv2.COLOR_RGB2GRAY)
    return (luma - cv2.GaussianBlur(luma, (0, 0), 1.5)).ravel()


@pytest.mark.parametrize("color_count", [2, 5, 12])
def test_own_palette_returns_the_painting(painting, color_count):
    own = ", ".join(reduce_colors(painting, colors=color_count).inks[::-1])
    recolored = colorway(painting, palette=own).image
    assert (convert_to_bytes(recolored) == convert_to_bytes(painting)).all()


@pytest.mark.slow
def test_own_picture_returns_an_image_with_more_colors_than_the_grid():
    image = load_sample("style_signac_calanque", (300, 300))
    assert (convert_to_bytes(colorway(image, picture=image).image) == convert_to_bytes(image)).all()


def test_flat_design_is_unchanged_by_a_palette_that_contains_its_inks():
    design = torch.cat([create_fill(0xF2, 0xB5, 0xA0), create_fill(0x6B, 0x8F, 0x71)], 2)
    assert torch.equal(colorway(design, palette=BRAND).image, design)


@pytest.mark.parametrize("palette", [BRAND, "#F4EDDD #1D3557", "#5F87A3"])
def test_brushwork_is_preserved(painting, palette):
    detail = compute_detail(colorway(painting, palette=palette).image)
    assert np.corrcoef(detail, compute_detail(painting))[0, 1] > 0.8
    assert detail.std() > 0.7 * compute_detail(painting).std()


def test_shading_is_preserved_where_inks_share_a_code():
    ramp = torch.linspace(0, 1, 128)[:, None].expand(1, 8, 128, 3)
    result = colorway(ramp, inks="#eee #aaa #555 #111", palette="#E3CDA4 #2B4A6F").image
    assert (result[0, 0].sum(1).diff() > 0).float().mean() > 0.95


@pytest.mark.slow
def test_antialiased_edge_gets_no_fringe_of_a_third_ink():
    canvas = np.full((160, 240, 3), 255, np.uint8)
    canvas[:, 170:] = 128
    cv2.circle(canvas, (80, 80), 55, (0, 0, 0), -1, cv2.LINE_AA)
    design = torch.from_numpy(canvas)[None] / 255
    result = convert_to_bytes(colorway(design, palette="#fff #f00 #000").image)
    assert (result[:, 170:] == (255, 0, 0)).all()
    assert np.abs(result[:, :170].astype(int) - canvas[:, :170]).max() <= 1


@pytest.mark.parametrize(
    "text",
    [
        "Indigo Blue #1d3557, 藍 #fff",
        "Indigo Blue: 1d3557; 藍 = rgb(255, 255, 255)",
        "#1d3557 Indigo Blue\r\n#fff 藍",
        "Indigo Blue #1d3557 藍 #fff",
        '{"Indigo Blue": "#1d3557", "藍": "#ffffff"}',
    ],
)
def test_ink_names_are_parsed(text):
    inks = reduce_colors(create_fill(0, 0, 0), inks=text).inks
    assert inks == ["Indigo Blue: #1D3557", "藍: #FFFFFF"]


@pytest.mark.parametrize("text", ["Red #12345", "#fff e6394", "x" * 61 + " #fff", "a #fff b"])
def test_mistyped_named_ink_is_rejected(text):
    with pytest.raises(InputError, match="palette contains"):
        colorway(create_fill(0, 0, 0), palette=text)


def test_shared_inks_of_flat_images_are_their_union():
    images = [create_fill(200, 0, 0), create_fill(255, 255, 255)[:, :3], create_fill(201, 0, 0)]
    assert select_shared_inks(iter(images)) == "#FFFFFF, #C80000"


def test_small_image_gets_a_shared_ink_beside_a_large_one(painting):
    inks = select_shared_inks([painting, create_fill(200, 0, 200)], colors=4).split(", ")
    assert len(inks) == 4
    assert "#C800C8" in inks
