"""The commands and nodes for game textures."""

from pathlib import Path

import pytest
import torch
from images import load_sample, make_noise

from styleloom import NODE_CLASS_MAPPINGS, material_maps, read_image, write_image
from styleloom.cli import main
from styleloom.nodes import host


@pytest.fixture(autouse=True)
def _write_photo(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lighting = torch.linspace(0.6, 1.2, 120)[:, None]
    write_image(load_sample("texture_gravel", (96, 120)) * lighting, "photo.png")


def run_command(line):
    assert main(line.split()) == 0


@pytest.mark.slow
def test_photo_becomes_a_material(capsys):
    run_command("tile photo.png -o tiled.png")
    assert "uneven brightness" in capsys.readouterr().out
    run_command("equalize photo.png -o even.png")
    run_command("seamless even.png -o tile.png")
    run_command("resize tile.png -o rock.png --width 64 --height 64 --units px --fit crop")
    run_command("tile rock.png -o tiled.png")
    assert "uneven brightness" not in capsys.readouterr().out
    run_command("material rock.png -o maps --normal-format directx --preview lit.png")
    expected = material_maps(read_image("rock.png"), normal_format="directx")
    for name in ("height", "normal", "roughness", "occlusion"):
        assert (
            read_image(f"maps/rock_00001_{name}.png") - getattr(expected, name)
        ).abs().max() < 0.003
    assert read_image("lit.png").shape == (1, 128, 128, 3)


@pytest.mark.slow
def test_seamless_command_keeps_a_set_aligned():
    other = 0.25 + 0.5 * load_sample("style_klimt_the_kiss", (96, 120))
    write_image(other, "other.png")
    write_image((other + read_image("photo.png")) / 2, "mix.png")
    run_command("seamless photo.png other.png mix.png -o out --batch set")
    first, second, mixture = (read_image(f"out/{name}.png") for name in ("photo", "other", "mix"))
    assert (mixture - (first + second) / 2).abs().mean() < 1 / 255


def test_sprite_sheet_round_trips_through_files():
    sheet = make_noise(1, 12, 16, 4)
    sheet[:, :4, :4, 3] = 1
    write_image(sheet, "walk.png")
    run_command("split-sprites walk.png --columns 4 --rows 3 -o cells")
    run_command("join-sprites cells --columns 4 -o joined.png")
    assert torch.equal(read_image("joined.png"), read_image("walk.png"))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("material photo.png -o maps.png", "Give -o a directory"),
        ("material photo.png -o maps --preview photo.png", "would overwrite"),
        ("material photo.png -o maps --height-map missing.png", "missing.png"),
        ("split-sprites photo.png -o cells --columns 7", "does not divide"),
        ("join-sprites photo.png -o photo.png", "would overwrite"),
    ],
)
def test_invalid_command_writes_nothing(capsys, line, message):
    assert main(line.split()) == 1
    assert message in capsys.readouterr().err
    assert [*Path().rglob("*")] == [Path("photo.png")]


def test_nodes_save_a_material_for_each_sprite(tmp_path, monkeypatch):
    def run_node(name, **inputs):
        with torch.inference_mode():
            return NODE_CLASS_MAPPINGS[f"StyleLoom{name}"]().run(**inputs)

    monkeypatch.setattr(host, "get_directory", lambda _: tmp_path)
    sheet = make_noise(1, 16, 32, 4)
    cells, columns = run_node("SplitSprites", image=sheet, columns=2, rows=1)
    assert torch.equal(run_node("JoinSprites", images=cells, columns=columns)[0], sheet)
    height, normal, *_ = run_node("MaterialMaps", image=cells, repeat="straight")
    assert height.shape == normal.shape == (2, 16, 16, 3)
    result = run_node("SaveMaterial", color=cells, height=height, filename_prefix="c%batch_num%")
    names = [entry["filename"] for entry in result["ui"]["images"]]
    assert names == [f"c{i}_00001_{name}.png" for i in (0, 1) for name in ("color", "height")]
    assert (read_image(names[3]) - height[1]).abs().max() < 1e-4
