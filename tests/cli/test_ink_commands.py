from pathlib import Path

import pytest
import torch
from images import load_sample
from PIL import Image

from styleloom import write_image
from styleloom.cli import main


@pytest.fixture(autouse=True)
def _write_inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_image(load_sample("content_lake", (24, 32)), "set/a.png")
    write_image(load_sample("style_klimt_the_kiss", (30, 20)), "set/b.png")


def read_colors(directory):
    images = [Image.open(path) for path in Path(directory).iterdir()]
    return {color for image in images for _, color in image.getcolors(1000)}


@pytest.mark.parametrize(("flags", "color_count"), [([], 3), (["--separate-inks"], 6)])
def test_directory_shares_one_set_of_inks(flags, color_count):
    Path("set/broken.png").write_bytes(b"not an image")
    assert main(["reduce", "set", "-o", "out", "--colors", "3", *flags]) == 1
    assert len(read_colors("out")) == color_count
    assert len(list(Path("out").iterdir())) == 2


def test_directory_shares_one_colorway_mapping():
    for name, levels in (("a", [1, 0.5]), ("b", [0.5, 0])):
        write_image(torch.tensor(levels).view(1, 1, 2, 1).expand(1, 4, 2, 3), f"flat/{name}.png")
    assert main(["colorway", "flat", "-o", "out", "--palette", "#ffe #c00 #003"]) == 0
    assert Image.open("out/a.png").getpixel((1, 0)) == (204, 0, 0)
    assert Image.open("out/b.png").getpixel((0, 0)) == (204, 0, 0)


@pytest.mark.slow
def test_print_and_spec_sheet_write_the_files_for_a_mill():
    inks = ["--inks", "Ecru #eeeedd, Navy #112244"]
    assert main(["reduce", "set/a.png", "-o", "tile.png", *inks]) == 0
    common = ["tile.png", "-o", "mill", *inks, "--ground", "Ecru", "--repeat", "half-drop"]
    assert main(["print", *common, "--format", "screens-psd", "--marks", "--trap-mm", "0.2"]) == 0
    assert main(["spec-sheet", *common, "--palette", "#fff #900", "--colorways", "tile.png"]) == 0
    assert {path.name for path in Path("mill").iterdir()} == {
        "tile_00001.tif",
        "tile_00001_01_Navy_112244.tif",
        "tile_00001.psd",
        "tile_00002.pdf",
    }
