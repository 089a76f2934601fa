import os
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest
import torch
from images import ROOT, compute_mae, load_sample, make_disk, make_noise

from styleloom import (
    load_model,
    pattern_mask,
    read_image,
    style_region,
    stylize,
    stylize_photo,
    write_image,
)
from styleloom.cli import main
from styleloom.core.image.contact_sheet import CAPTION_HEIGHT, GAP
from styleloom.core.models import model as model_module


@pytest.fixture(autouse=True)
def _write_inputs(tmp_path, monkeypatch, content_image, style_image):
    monkeypatch.chdir(tmp_path)
    write_image(content_image, "photo.png")
    write_image(style_image, "style.png")


@pytest.mark.slow
def test_module_entry_point_matches_api(tmp_path):
    (tmp_path / "path").mkdir()
    (tmp_path / "path/styleloom").symlink_to(ROOT)
    command = "stylize photo.png style.png -o new/out.png --seed 3 --device cpu".split()
    environment = os.environ | {"PYTHONPATH": "path"}
    subprocess.run([sys.executable, "-m", "styleloom", *command], check=True, env=environment)
    expected = stylize(read_image("photo.png"), read_image("style.png"), load_model(), seed=3)
    assert compute_mae(read_image("new/out.png"), expected) < 1 / 255


def test_output_equals_content_where_mask_file_is_black():
    write_image((make_disk(256)[:, 32:224] > 0.5).float(), "hole.png")
    assert main("stylize photo.png style.png -o out.png --mask hole.png".split()) == 0
    output, content = read_image("out.png"), read_image("photo.png")
    assert torch.equal(output[:, 60:130, 90:160], content[:, 60:130, 90:160])
    assert compute_mae(output[:, :, :30], content[:, :, :30]) > 0.05


def test_photo_command_matches_api(photo_model):
    flags = "--keep-brightness 0.5 --auto-threshold --device cpu".split()
    assert main(["photo", "photo.png", "style.png", "-o", "out.png", *flags]) == 0
    inputs = read_image("photo.png"), read_image("style.png")
    expected = stylize_photo(*inputs, photo_model, keep_brightness=0.5, auto_threshold=True)
    assert (read_image("out.png") - expected).abs().max() < 1 / 255


def test_mask_command_matches_api():
    assert main(["mask", "photo.png", "-o", "mask.png", "--coverage", "0.2"]) == 0
    expected = pattern_mask(read_image("photo.png"), coverage=0.2)
    assert torch.equal(read_image("mask.png")[..., 0], expected)


@pytest.mark.usefixtures("_write_image_directories")
def test_learned_mask_command_loads_model_once(monkeypatch):
    load_network = Mock(wraps=model_module.load_network)
    monkeypatch.setattr(model_module, "load_network", load_network)
    assert main("mask a -o out --method learned".split()) == 0
    assert load_network.call_count == 1
    expected = pattern_mask(read_image("a/lake.png"), method="learned")
    assert torch.equal(read_image("out/lake.png")[..., 0], expected)


def test_tile_command_writes_pattern_and_unit_and_prints_seam_score(capsys):
    assert (
        main("tile photo.png -o out.png --repeat half-drop --rows 2 --unit unit.png".split()) == 0
    )
    assert read_image("out.png").shape == (1, 384, 768, 3)
    assert read_image("unit.png").shape == (1, 192, 512, 3)
    assert float(capsys.readouterr().out.split()[1]) > 1


def test_corrupt_file_in_directory_is_reported_and_others_are_processed(
    tmp_path, capsys, content_image
):
    for name in ("Été à la mer.JPG", "twin.png", "twin.webp"):
        write_image(content_image, f"in/{name}")
    (tmp_path / "in/broken.png").write_bytes((tmp_path / "photo.png").read_bytes()[:999])
    (tmp_path / "in/notes.txt").write_text("not an image")
    assert main("photo in style.png -o out".split()) == 1
    assert "1 of 4 images failed: broken.png" in capsys.readouterr().err
    written = sorted((tmp_path / "out").iterdir())
    assert [path.name for path in written] == ["twin.png.png", "twin.webp.png", "Été à la mer.png"]
    assert all(compute_mae(read_image(path), content_image) > 0.05 for path in written)


def test_region_and_video_flags_match_api(tmp_path, content_image, style_image, photo_model):
    frames = (content_image + 0.02 * make_noise(3, 192, 256, 3)).clamp(0, 1)
    for name, frame in zip(("9", "10", "11"), frames.split(1), strict=True):
        write_image(frame, f"clip/{name}.png")
    write_image(1 - style_image, "other.png")
    write_image((make_disk(64) < 0.5).float(), "disk.png")
    command = (
        "photo clip style.png -o out --video steady --region other.png disk.png 0.7 --device cpu"
    )
    assert main(command.split()) == 0
    regions = style_region(read_image("other.png"), mask=read_image("disk.png")[..., 0], weight=0.7)
    clip, results = (
        torch.cat([read_image(f"{directory}/{index}.png") for index in (9, 10, 11)])
        for directory in ("clip", "out")
    )
    expected = stylize_photo(clip, read_image("style.png"), photo_model, regions=regions)
    assert (results - expected).abs().max() < 1 / 255


def test_dpi_is_preserved_across_commands(capsys):
    for command in (
        "resize photo.png -o a.png --height 5 --dpi 254",
        "reduce a.png -o b.png",
        "colorway b.png -o c.tif",
        "print c.tif -o prints",
    ):
        assert main(command.split()) == 0
    assert "667 x 500 px at 254 DPI" in capsys.readouterr().out.splitlines()[-1]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("stylize absent.png style.png -o out.png", "absent.png"),
        ("stylize photo.png style.png -o out.txt", "out.txt"),
        ("stylize photo.png style.png -o ./photo.png", "would overwrite photo.png"),
        ("stylize photo.png style.png -o out.png --strength 9", "strength is 9"),
        ("stylize photo.png style.png -o out.png --model style.png", "style.png"),
        ("photo photo.png style.png -o style.png", "would overwrite style.png"),
        ("train-photo . . -o run --start-from style.png", "cta.safetensors"),
        (
            "photo photo.png style.png -o out.png --region style.png - much",
            "--region style.png - much",
        ),
        ("photo photo.png photo.png -o style.png --region style.png", "would overwrite style.png"),
        ("mask . -o .", "would overwrite photo.png"),
        ("reduce photo.png -o out.jpg", "format of out.jpg"),
        ("train absent . -o run", "absent"),
        ("train . . -o run --batch 3", "batch is 3"),
    ],
)
def test_error_names_input_and_writes_no_file(tmp_path, capsys, command, message):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert main(command.split()) == 1
    assert message in capsys.readouterr().err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.fixture
def _write_image_directories():
    """Write two content images in a/, one in the working directory, and two styles in styles/."""
    for name, path in {
        "content_lake": "a/lake.png",
        "content_castle": "a/castle.png",
        "content_street": "street.png",
        "style_klimt_the_kiss": "styles/klimt.png",
        "style_hokusai_great_wave": "styles/wave.png",
    }.items():
        write_image(load_sample(name, (96, 128)), path)


@pytest.mark.usefixtures("_write_image_directories")
def test_file_and_directory_arguments_can_be_mixed():
    assert main(["photo", "a", "street.png", "styles/wave.png", "-o", "out"]) == 0
    assert main(["photo", "street.png", "styles/wave.png", "-o", "alone.png"]) == 0
    assert sorted(path.stem for path in Path().glob("out/*")) == ["castle", "lake", "street"]
    assert torch.equal(read_image("out/street.png"), read_image("alone.png"))


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [("a street.png -o one.png", "give -o a directory"), ("a b -o out", "one directory at a time")],
)
@pytest.mark.usefixtures("_write_image_directories")
def test_colliding_output_paths_are_rejected(capsys, arguments, remedy):
    write_image(read_image("street.png"), "b/lake.png")
    before = set(Path().rglob("*"))
    assert main(["seamless", *arguments.split()]) == 1
    assert remedy in capsys.readouterr().err
    assert set(Path().rglob("*")) == before


@pytest.mark.parametrize("is_terminal", [True, False])
@pytest.mark.usefixtures("_write_image_directories")
def test_progress_bar_is_shown_only_in_terminal(monkeypatch, capsys, is_terminal):
    monkeypatch.setattr("sys.stderr.isatty", lambda: is_terminal)
    assert main(["mask", "a", "-o", "out"]) == 0
    assert ("% of 2 images" in capsys.readouterr().err) == is_terminal


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "single_command"), [("sheet", "stylize"), ("sheet-photo", "photo")]
)
@pytest.mark.usefixtures("_write_image_directories")
def test_sheet_cell_equals_single_image_output(caplog, command, single_command):
    Path("styles/broken.png").write_bytes(b"broken")
    flags = ["--strength", "0.8", "-o"]
    assert main([command, "a", "--styles", "styles", "--side", "128", *flags, "sheet.png"]) == 1
    assert "broken.png" in caplog.text
    assert main([single_command, "a/lake.png", "styles/klimt.png", *flags, "one.png"]) == 0
    sheet, cell_width, cell_height = read_image("sheet.png"), 128 + GAP, 96 + GAP + CAPTION_HEIGHT
    assert sheet.shape[1:3] == (3 * cell_height, 3 * cell_width)
    cell = sheet[:, 2 * cell_height + CAPTION_HEIGHT :, cell_width:][:, :96, :128]
    assert torch.equal(cell, read_image("one.png"))


@pytest.mark.usefixtures("_write_image_directories")
def test_output_directory_is_created_and_print_rejects_image_name(capsys):
    assert main(["reduce", "street.png", "-o", "new/"]) == 0
    assert read_image("new/street.png").shape == read_image("street.png").shape
    assert main(["print", "street.png", "-o", "rose.tif"]) == 1
    assert "Give -o a directory" in capsys.readouterr().err
    assert not Path("rose.tif").exists()
