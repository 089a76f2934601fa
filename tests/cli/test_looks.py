"""The save-look, apply-look and restore-colors commands."""

from pathlib import Path

import pytest
from images import compute_mae

from styleloom import read_image, write_image
from styleloom.cli import main


@pytest.fixture(autouse=True)
def _write_images(tmp_path, monkeypatch, content_image):
    monkeypatch.chdir(tmp_path)
    for name, image in (("a", content_image), ("b", content_image.flip(2))):
        write_image(image, f"before/{name}.tif")
        write_image(image**0.8, f"after/{name}.png")


def test_saved_look_grades_a_directory():
    assert main(["save-look", "before/a.tif", "after/a.png", "-o", "bright.cube"]) == 0
    assert main(["apply-look", "before", "bright.cube", "-o", "out"]) == 0
    assert compute_mae(read_image("out/b.png"), read_image("after/b.png")) < 0.5 / 255


def test_restore_colors_matches_sources_by_name(caplog):
    Path("before/a.tif").unlink()
    assert main(["restore-colors", "after", "before", "-o", "out"]) == 1
    assert "0 images named a" in caplog.text
    assert compute_mae(read_image("out/b.png"), read_image("before/b.tif")) < 0.5 / 255


def test_commands_do_not_overwrite_inputs():
    original = Path("before/a.tif").read_bytes()
    assert main(["save-look", "before/a.tif", "after/a.png", "-o", "before/a.tif"]) == 1
    assert main(["restore-colors", "after/a.png", "before/a.tif", "-o", "before/a.tif"]) == 1
    assert Path("before/a.tif").read_bytes() == original
