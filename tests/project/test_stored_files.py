"""Files saved by any release still load. Never edit a release's directory in `stored`."""

import json
from pathlib import Path

import pytest
import torch
from images import ROOT, make_noise
from safetensors.torch import save_file
from stub_loss_networks import install_narrow_vgg

from styleloom import write_image
from styleloom.cli import main
from styleloom.core.models.weights import load_network

STORED_DIRECTORY = ROOT / "tests/stored"
CHECKPOINT_PATHS = sorted(STORED_DIRECTORY.glob("*/checkpoints/*.json"))
FORMAT_1_CHECKPOINT_PATHS = sorted(STORED_DIRECTORY.glob("0.1.0/checkpoints/*.json"))


def get_test_id(path):
    return str(path.relative_to(STORED_DIRECTORY))


def write_random_tensors(header, path, dtype):
    """If `header` has a checksum, it is that of these seeded tensors."""
    torch.manual_seed(0)
    tensors = {name: torch.rand(shape).to(dtype) / 100 for name, shape in header["shapes"].items()}
    save_file(tensors, path, header["metadata"])
    return tensors


@pytest.mark.parametrize("path", sorted(STORED_DIRECTORY.glob("*/weights/*.json")), ids=get_test_id)
def test_weights_with_released_header_load(path, tmp_path):
    weights_path = tmp_path / "weights.safetensors"
    stored = write_random_tensors(json.loads(path.read_text()), weights_path, torch.float16)
    for name, weight in load_network(weights_path).named_parameters():
        assert torch.equal(weight.half(), stored[name])


def write_checkpoint(header_path):
    """Return the tensors of a new run/checkpoint.safetensors, and the command that wrote it."""
    header = json.loads(header_path.read_text())
    Path("run").mkdir()
    tensors = write_random_tensors(header, "run/checkpoint.safetensors", torch.float32)
    return tensors, [*header["command"].split(), "-o"]


@pytest.mark.slow
@pytest.mark.parametrize("path", CHECKPOINT_PATHS, ids=get_test_id)
def test_checkpoint_with_released_header_converts(path, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    stored, _ = write_checkpoint(path)
    assert main(["convert", "run"]) == 0
    weights_path = Path(capsys.readouterr().out.strip())
    assert weights_path == Path(f"run/{path.stem}-run-converted.safetensors")
    for name, weight in load_network(weights_path).named_parameters():
        assert torch.equal(weight.half(), stored[f"network/{name}"].half())


@pytest.mark.slow
@pytest.mark.usefixtures("training_directories")
@pytest.mark.parametrize("path", FORMAT_1_CHECKPOINT_PATHS, ids=get_test_id)
def test_format_1_checkpoint_cannot_be_trained_further(path, capsys):
    _, command = write_checkpoint(path)
    assert main([*command, "run"]) == 1
    assert "styleloom convert" in capsys.readouterr().err
    assert main(["convert", "run", "-o", "converted.safetensors"]) == 0
    assert main([*command, "other", "--start-from", "converted.safetensors"]) == 1
    assert "Omit --start-from" in capsys.readouterr().err


@pytest.mark.slow
@pytest.mark.usefixtures("training_directories")
@pytest.mark.parametrize(
    "path", [x for x in CHECKPOINT_PATHS if x not in FORMAT_1_CHECKPOINT_PATHS], ids=get_test_id
)
def test_checkpoint_with_released_header_resumes(path, monkeypatch):
    """Each was saved after the first of two steps."""
    install_narrow_vgg(monkeypatch)
    _, command = write_checkpoint(path)
    assert main([*command, "run", "--save-every", "1"]) == 0
    (row,) = Path("run/losses.jsonl").read_text().splitlines()
    assert json.loads(row)["steps"] == 2


@pytest.fixture(scope="module")
def input_files(host):
    """Write the files that the stored workflows load."""
    write_image(make_noise(1, 32, 64, 3), host.base_directory / "input/sprites.png")
    (host.base_directory / "input/stored.cube").write_text("LUT_1D_SIZE 2\n1 1 1\n0 0 0\n")


@pytest.mark.slow
@pytest.mark.usefixtures("input_files")
@pytest.mark.parametrize(
    "path", sorted(STORED_DIRECTORY.glob("*/workflows/*.json")), ids=get_test_id
)
def test_released_workflow_converts_to_same_valid_prompt(host, path):
    stored = json.loads(path.read_text())
    prompt = host.convert_workflow(stored["workflow"])
    assert prompt == stored["prompt"]
    # The host validates every link, choice and range on queueing.
    prompt_id = host.queue_prompt(prompt)
    host.request_json("/queue", {"delete": [prompt_id]})
    host.wait_until(
        lambda: (
            host.request_json("/interrupt", {}) or not host.request_json("/queue")["queue_running"]
        )
    )
