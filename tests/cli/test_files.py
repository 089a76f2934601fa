"""How commands treat existing files, and which input properties they preserve."""

import io
import os
import re
import stat
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tifffile
import torch
from images import ROOT, make_noise
from PIL import Image

from styleloom import InputError, read_image, write_image
from styleloom.cli import main, processing
from styleloom.core.files.image_reader import read_image_file
from styleloom.core.image.contact_sheet import draw_contact_sheet

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="requires POSIX file semantics")


@pytest.fixture(autouse=True)
def _write_input(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_image(make_noise(1, 32, 48, 3), "in.png")


def run_cli(command_line):
    return main(command_line.split())


def read_all_files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_version_flag_prints_version(capsys):
    with pytest.raises(SystemExit, match="0"):
        run_cli("--version")
    assert capsys.readouterr().out.startswith("styleloom 0.")


def test_derived_name_never_replaces_a_file(caplog):
    write_image(make_noise(1, 8, 8, 3), "in_2.png")
    Path("art").mkdir()
    Path("art/in.png").write_bytes(b"original")
    assert run_cli("tile in.png in_2.png -o art") == 0
    assert Path("art/in.png").read_bytes() == b"original"
    assert read_image("art/in_2.png").shape[1] == 24
    assert read_image("art/in_3.png").shape[1] == 96
    assert "in_3.png" in caplog.text


def test_trailing_slash_selects_a_directory():
    assert run_cli("tile in.png -o spring.v2/") == run_cli("print in.png -o prints.png/") == 0
    assert Path("spring.v2/in.png").is_file()
    assert Path("prints.png/in_00001.png").is_file()


@pytest.mark.parametrize(
    "command_line",
    [
        "reduce in.png -o old.png/out.png --swatches old.png",
        "reduce in.png -o old.png --swatches in.png/card.png",
        "tile in.png -o out --unit in.png/unit.png",
        "tile in.png -o out.webp --units px --width 17000 --height 4 --unit old.png",
    ],
)
def test_failed_command_changes_no_file(command_line):
    Path("old.png").write_bytes(b"old")
    before = read_all_files()
    assert run_cli(command_line) == 1
    assert read_all_files() == before


@pytest.mark.parametrize("output", ["locked.png", "directory"])
def test_failed_rename_rolls_back_other_outputs(monkeypatch, output):
    """Windows refuses to replace a file that another program has open."""
    replace = Path.replace

    def replace_unless_locked(source, target):
        if target.name == "locked.png":
            raise PermissionError(13, "Access is denied")
        return replace(source, target)

    Path("old.png").write_bytes(b"old")
    Path("locked.png").write_bytes(b"locked")
    before = read_all_files()
    monkeypatch.setattr(Path, "replace", replace_unless_locked)
    unit = "old.png" if output == "locked.png" else "locked.png"
    assert run_cli(f"tile in.png -o {output} --unit {unit}") == 1
    assert read_all_files() == before


@posix_only
def test_replacing_keeps_symlink_and_mode():
    Path("target.png").write_bytes(b"old")
    Path("target.png").chmod(0o640)
    Path("out.png").symlink_to("target.png")
    assert run_cli("tile in.png -o out.png") == 0
    assert Path("out.png").is_symlink()
    assert stat.S_IMODE(Path("target.png").stat().st_mode) == 0o640
    assert read_image("target.png").shape[1] == 96


def test_read_only_file_is_not_replaced(capsys):
    Path("out.png").write_bytes(b"old")
    Path("out.png").chmod(0o444)
    assert run_cli("tile in.png -o out.png") == 1
    assert "read-only" in capsys.readouterr().err
    assert Path("out.png").read_bytes() == b"old"


def test_only_stale_temporary_files_are_removed():
    stale, active, unrelated = (
        Path(f".{stem}.partial") for stem in ("a" * 32, "b" * 32, "download")
    )
    for path in (stale, active, unrelated):
        path.touch()
    for path in (stale, unrelated):
        os.utime(path, (0, 0))
    assert run_cli("tile in.png -o out.png") == 0
    assert set(Path().glob(".*.partial")) == {active, unrelated}


def test_unsupported_images_in_a_directory_are_reported(caplog):
    write_image(make_noise(1, 8, 8, 3), "photos/first.jpg")
    Path("photos/first.CR3").write_bytes(bytes(64))
    Path("photos/second.heic").write_bytes(b"\0\0\0\x18ftypheic\0\0\0\0mif1heic" + bytes(64))
    assert run_cli("tile photos -o out") == 1
    assert re.search(r"second\.heic.*HEIC", caplog.text)
    assert re.search(r"first\.CR3.*camera raw", caplog.text)
    assert list(Path("out").iterdir()) == [Path("out/first.png")]


def test_unreadable_directory_is_reported(monkeypatch, capsys):
    def deny_access(path):
        raise PermissionError(13, "Permission denied")

    Path("photos").mkdir()
    monkeypatch.setattr(Path, "iterdir", deny_access)
    assert run_cli("tile photos -o out") == 1
    assert "photos: Permission denied" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("command_line", "output"),
    [
        ("tile 16bit.tif --rows 1 --columns 1 -o out.tif", "out.tif"),
        ("tile 16bit.tif -o out.png --unit unit.png", "unit.png"),
        ("print 16bit.tif -o out", "out/16bit_00001.png"),
    ],
)
def test_16_bit_input_gives_16_bit_output(command_line, output):
    tifffile.imwrite("16bit.tif", (make_noise(32, 48, 3).numpy() * 65535).astype(np.uint16))
    assert run_cli(command_line) == 0
    assert torch.equal(read_image(output), read_image("16bit.tif"))


def test_format_that_loses_depth_or_dpi_is_reported(caplog):
    write_image(make_noise(1, 8, 8, 3), "16bit.tif", 240, bit_depth=16)
    assert run_cli("tile 16bit.tif -o out.tga") == 0
    assert "out.tga is 8-bit" in caplog.text
    assert "does not store 240 DPI" in caplog.text


@pytest.mark.parametrize("extension", ["png", "tif", "jpg", "webp", "avif", "bmp"])
def test_fractional_dpi_is_kept(extension):
    write_image(read_image("in.png"), "in.tif", 37.5)
    assert run_cli(f"tile in.tif -o out.{extension} --width 4 --units in") == 0
    file = read_image_file(f"out.{extension}")
    assert (file.image.shape[2], file.dpi) == (150, pytest.approx(37.5, abs=0.02))


@pytest.mark.parametrize(("flags", "expected"), [("--width 2 --units cm", 300), ("--rows 1", None)])
def test_tile_stores_dpi_only_for_physical_size(flags, expected):
    assert run_cli(f"tile in.png -o out.png --unit unit.png {flags}") == 0
    assert read_image_file("out.png").dpi == read_image_file("unit.png").dpi == expected


def test_print_keeps_unequal_dpi_and_every_pixel():
    Image.open("in.png").save("fax.tif", dpi=(204, 98))
    assert run_cli("print fax.tif -o out --format tiff") == 0
    output = Image.open("out/fax_00001.tif")
    assert (output.size, output.info["dpi"]) == ((48, 32), (204, 98))


def test_print_accepts_file_name_that_stdout_cannot_encode(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "cp1252"))
    Path("in.png").rename("роза.png")
    assert run_cli("print роза.png -o out") == 0
    assert Path("out/роза_00001.png").is_file()


@pytest.mark.parametrize("side", [64, 65])
def test_black_mask_file_of_any_size_stylizes_nothing(side):
    write_image(torch.zeros(side, side), "mask.png")
    write_image(make_noise(1, 32, 32, 3) / 2, "style.png")
    assert run_cli("photo in.png style.png --mask mask.png -o out.png") == 0
    assert torch.equal(read_image("out.png"), read_image("in.png"))


def test_unused_palette_code_is_reported(caplog):
    write_image(make_noise(8, 8).round(), "inks.png")
    assert run_cli("colorway inks.png -o out.png --match in-order --palette #fff,#b22,#1d3557") == 0
    assert "#1D3557" in caplog.text


def test_non_ascii_captions_render_distinctly():
    captions = ("grün", "grän", "роза", "лоза", "<b>é&", "薔薇", "\u200b")
    sheets = [draw_contact_sheet([(caption, torch.ones(1, 4, 96, 3))], 1) for caption in captions]
    assert len({sheet.numpy().tobytes() for sheet in sheets}) == len(captions)


def test_failed_background_write_is_reported_and_other_images_are_written(monkeypatch, caplog):
    write_image(make_noise(1, 8, 8, 3), "last.png")
    encode_output = processing.encode_output

    def encode_or_raise(source, *arguments):
        if source.path.name == "in.png":
            raise InputError("encoding failed")
        return encode_output(source, *arguments)

    monkeypatch.setattr(processing, "encode_output", encode_or_raise)
    assert run_cli("pad in.png last.png -o out") == 1
    assert "in.png: encoding failed" in caplog.text
    assert [*Path("out").iterdir()] == [Path("out/last.png")]


@pytest.mark.parametrize("flag", ["--help", "--version", "no-such-command"])
def test_top_level_usage_does_not_import_torch(tmp_path, flag):
    (tmp_path / "styleloom").symlink_to(ROOT)
    command = [sys.executable, "-X", "importtime", "-m", "styleloom", flag]
    imports = subprocess.run(command, capture_output=True, text=True).stderr
    assert "styleloom.cli" in imports
    assert "torch" not in imports
