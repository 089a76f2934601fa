import re
from pathlib import Path

import pytest
import torch
from images import ROOT, SAMPLES_DIRECTORY, compute_mae, make_disk

from styleloom import cut_out, read_image, toss, write_image
from styleloom.cli import main
from styleloom.core.files.image_reader import read_image_file


@pytest.fixture(autouse=True)
def _write_sheet(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    disk = make_disk(48)
    write_image(torch.cat([disk, disk.clamp_min(0.5)], 2), "sheet.png", 150)


def test_cut_out_then_toss_matches_api_and_keeps_dpi():
    assert main("cut-out sheet.png -o motifs".split()) == 0
    assert main("toss motifs -o tile.png --width 96 --height 80 --repeat half-drop".split()) == 0
    expected = toss(cut_out(read_image("sheet.png")), width=96, height=80, repeat="half-drop")
    tile = read_image_file(Path("tile.png"))
    assert compute_mae(tile.image, expected) < 1 / 255
    assert tile.dpi == pytest.approx(150, abs=0.1)


def test_second_cut_out_replaces_no_file():
    for _ in range(2):
        assert main("cut-out sheet.png -o motifs".split()) == 0
    names = sorted(path.name for path in Path("motifs").iterdir())
    assert names == [f"sheet_0000{number}.png" for number in range(1, 5)]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("cut-out sheet.png -o motif.png", "Give -o a directory"),
        ("cut-out sheet.png -o motifs --min-size 1", "no motif"),
        ("toss sheet.png -o sheet.png", "would overwrite"),
        ("toss sheet.png -o tiles", "Give -o a file"),
        ("toss sheet.png missing.png -o tile.png", "missing.png"),
    ],
)
def test_invalid_command_writes_nothing(command, message, capsys):
    assert main(command.split()) == 1
    assert message in capsys.readouterr().err
    assert [path.name for path in Path().iterdir()] == ["sheet.png"]


@pytest.mark.slow
def test_commands_in_the_manual_write_screens_and_a_spec_sheet():
    Path("samples").symlink_to(SAMPLES_DIRECTORY)
    page = (ROOT / "docs/collection.md").read_text(encoding="utf-8")
    for command in re.findall(r"^styleloom (.*)", page, re.M):
        assert main(command.split()) == 0
    assert len(list(Path("motifs").iterdir())) == 16
    suffixes = sorted(path.suffix for path in Path("mill").iterdir())
    assert suffixes == [".pdf", ".psd", *[".tif"] * 10]
