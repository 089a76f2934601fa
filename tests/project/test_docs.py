"""The manual's examples run as written."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest
import torch
from images import ROOT, SAMPLES_DIRECTORY
from PIL import Image

from styleloom import read_image
from styleloom.cli import main
from styleloom.core.lite import geometry

API_PAGE = (ROOT / "docs/python-and-command-line.md").read_text(encoding="utf-8")
PAGE_PATHS = sorted(
    path for name in (".", "docs", "weights") for path in (ROOT / name).glob("*.md")
)


@pytest.fixture(scope="module")
def small_samples_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("samples")
    for path in SAMPLES_DIRECTORY.glob("*.jpg"):
        with Image.open(path) as image:
            # A half-drop resamples a tile with an odd height.
            size = [side // 8 * 2 for side in image.size]
            image.resize(size).save(directory / path.name, quality=95)
    return directory


@pytest.fixture
def small_samples(tmp_path, monkeypatch, small_samples_directory):
    """Run in a directory with samples/, at a quarter of the image size and the working size."""
    (tmp_path / "samples").symlink_to(small_samples_directory)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(geometry, "WORKING_SIDE", geometry.WORKING_SIDE // 4)


@pytest.mark.slow
@pytest.mark.usefixtures("small_samples")
def test_python_example_writes_its_outputs(tmp_path):
    (tmp_path / "example.py").write_text(re.search(r"```python\n(.*?)```", API_PAGE, re.S)[1])
    namespace = runpy.run_path("example.py")
    assert read_image("pattern.png").shape[2] == 3 * namespace["motif"].shape[2]
    assert read_image("castle.png").shape == namespace["castle"].shape
    assert sorted(tmp_path.glob("prints/*")) == sorted(
        tmp_path / file for file in namespace["files"]
    )


def parse_commands(page):
    """Yield the arguments of each `styleloom` line in `page`, with globs expanded."""
    text = (ROOT / page).read_text(encoding="utf-8")
    for line in re.findall(r"^styleloom (.*)", text, re.M):
        groups = (sorted(Path().glob(arg)) if "*" in arg else [arg] for arg in shlex.split(line))
        yield [str(argument) for group in groups for argument in group]


@pytest.mark.slow
@pytest.mark.usefixtures("small_samples")
def test_readme_commands_write_their_outputs():
    assert [main(arguments) for arguments in parse_commands("README.md")] == [0, 0]
    assert read_image("lake.png").shape == read_image("samples/content_lake.jpg").shape
    assert read_image("sheet.jpg").shape[2] > 7 * 384


@pytest.mark.slow
@pytest.mark.usefixtures("small_samples")
def test_documented_commands_write_their_outputs(tmp_path):
    for arguments in parse_commands("docs/python-and-command-line.md"):
        assert main(arguments) == 0
    written = {path.stem for path in tmp_path.glob("*.png")}
    assert written == set(re.findall(r"(?:-o|--unit|--swatches) (\w+)\.png", API_PAGE))
    assert torch.equal(read_image("cropped.png"), read_image("tile.png"))
    assert read_image("prints/red_00001_B23A2E.tif").shape[2] == round(12 / 2.54 * 300)


@pytest.mark.slow
@pytest.mark.usefixtures("small_samples")
def test_looks_page_examples_write_their_outputs(tmp_path):
    page = (ROOT / "docs/looks.md").read_text(encoding="utf-8")
    (tmp_path / "example.py").write_text(re.search(r"```python\n(.*?)```", page, re.S)[1])
    namespace = runpy.run_path("example.py")
    assert (namespace["restored"] - namespace["castle"]).abs().mean() < 2 / 255
    assert [main(arguments) for arguments in parse_commands("docs/looks.md")] == [0] * 4
    assert len(list(tmp_path.glob("restored/*"))) == len(list(tmp_path.glob("samples/content_*")))


@pytest.mark.slow
@pytest.mark.usefixtures("small_samples")
def test_game_textures_page_commands_write_their_outputs(tmp_path):
    with Image.open("samples/content_butterfly_motif.jpg") as image:
        image.resize((32, 16)).save("walk.png")
    shutil.copy("samples/style_signac_calanque.jpg", "painting.jpg")
    assert [main(arguments) for arguments in parse_commands("docs/game-textures.md")] == [0] * 6
    assert len(list(tmp_path.glob("maps/gravel_*.png"))) == 5
    assert read_image("painted_walk.png").shape == read_image("walk.png").shape


@pytest.mark.parametrize("page", PAGE_PATHS, ids=lambda page: page.name)
def test_relative_links_and_anchors_resolve(page):
    for name, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            slugs = {re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings}
            assert anchor in slugs
