"""Training and scoring protect existing files, and report bad input as a message."""

import errno
import json
import os
import shutil
import sys
from pathlib import Path

import pytest
import timm
import torch
from PIL import Image, ImageDraw
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from styleloom import InputError, load_model
from styleloom.cli import main
from styleloom.core.files.tensor_file import write_tensors
from styleloom.core.models.weights import SHIPPED_WEIGHTS
from styleloom.training import cache, fine_tune
from styleloom.training.cache import get_or_extract_features
from styleloom.training.dataset_files import find_images
from styleloom.training.job import TrainingJob
from styleloom.training.outlines.dataset import ContourDataset
from styleloom.training.outlines.pairing import pair_labels
from styleloom.training.vgg import load_loss_network

OUTLINES = "train-outlines images labels --steps 2 --save-every 1 --batch 2 --device cpu"
TRAIN = "train images images --steps 1 --batch 2 --crop 16 --device cpu"
EVALUATE = "evaluate images images --side 128 --pairs 1 --device cpu"
ABLATE = "ablate images images images images --steps 1 --batch 2 --device cpu"
CTA_START = f"--start-from {SHIPPED_WEIGHTS['cta']}"
WEIGHTS_PATH = Path("run/litestylefusion-run.safetensors")
CHECKPOINT_PATH = Path("run/checkpoint.safetensors")

pytestmark = pytest.mark.slow


def write_rectangle(path, size=(48, 48)):
    image = Image.new("RGB", size)
    ImageDraw.Draw(image).rectangle((10, 10, 30, 30), outline="white")
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    image.save(path)


@pytest.fixture(autouse=True)
def _create_dataset(training_directories):
    write_rectangle("images/1.png")
    write_rectangle("labels/1.png")


def run_command(command):
    return main(command.split())


def read_files(directory="."):
    return {path: path.read_bytes() for path in Path(directory).rglob("*") if path.is_file()}


@pytest.fixture
def assert_refused(capsys):
    """Assert that a command fails with `expected_text` in its message, and changes no file."""

    def run_and_check(command, expected_text):
        files_before = read_files()
        assert run_command(command) == 1
        assert str(expected_text) in capsys.readouterr().err.partition("styleloom: ")[2]
        assert read_files() == files_before

    return run_and_check


def rewrite_without_checksum(path, **metadata_changes):
    with safe_open(path, "pt") as file:
        metadata = {key: x for key, x in file.metadata().items() if key != "checksum"}
    tensors = {name: tensor.clone() for name, tensor in load_file(path).items()}
    save_file(tensors, path, metadata | metadata_changes)


def invert_last_byte(path):
    data = path.read_bytes()
    path.write_bytes(data[:-1] + bytes([data[-1] ^ 0xFF]))


@pytest.mark.parametrize(
    ("command", "expected_text"),
    [
        (TRAIN.replace("images", "missing", 1), "directory missing: No such"),
        (TRAIN.replace("images", "images/1.png", 1), "directory images/1.png: Not a dir"),
        (EVALUATE.replace("images", "missing", 1), "directory missing"),
        ("fine-tune missing", "directory missing"),
        (f"{TRAIN} --start-from images/1.png", "images/1.png as safetensors"),
        (f"{TRAIN} {CTA_START}", "not a StyleLoom litestylefusion file"),
        (f"{TRAIN} --vgg images/1.png", "images/1.png as safetensors"),
        (f"{TRAIN} --vgg {SHIPPED_WEIGHTS['cta']}", "does not contain VGG-16's layers"),
        (f"{TRAIN} --vgg images/1.png/vgg", "Cannot save images/1.png/vgg"),
        (f"{TRAIN} --cache images/1.png", "Cannot save images/1.png/"),
        (f"{OUTLINES} -o images/1.png", "Cannot save images/1.png"),
        (f"{OUTLINES} --seed {2**64}", "seed is"),
        (f"{OUTLINES} --steps {10**12}", "steps is"),
        (f"{OUTLINES} --learning-rate nan", "learning_rate is nan"),
        (f"{OUTLINES} --learning-rate 1e9", "diverged by step 1"),
        (f"{OUTLINES} --save-every 0", "save_every is 0"),
        (
            f"train-photo images images --steps 2 --batch 2 --learning-rate 1e12 {CTA_START}",
            "diverged by step 2",
        ),
        ("train-outlines images images", "No label in images"),
    ],
)
def test_bad_input_is_reported(assert_refused, command, expected_text):
    assert_refused(command if " -o " in command else f"{command} -o run", expected_text)


@pytest.mark.parametrize("device", ["meta", "hpu", "cuda:99", "gpu"])
def test_unusable_device_is_reported(device, capsys):
    with pytest.raises(SystemExit):
        run_command(f"{OUTLINES} -o run --device {device}")
    assert f"{device} is not available" in capsys.readouterr().err


@pytest.mark.parametrize("command", ["train-photo images images", EVALUATE, ABLATE])
def test_failed_download_and_missing_extra_are_reported(assert_refused, monkeypatch, command):
    def fail_download(*_, **__):
        raise RuntimeError("The client has been closed.")

    monkeypatch.setattr(timm, "create_model", fail_download)
    assert_refused(f"{command} -o run", "Cannot download or load the pretrained model timm/")
    monkeypatch.setitem(sys.modules, "timm", None)
    assert_refused(f"{command} -o run", 'pip install ".[train]"')


def test_start_from_is_never_overwritten(assert_refused):
    WEIGHTS_PATH.parent.mkdir()
    shutil.copy(SHIPPED_WEIGHTS["litestylefusion"], WEIGHTS_PATH)
    Path("link.safetensors").symlink_to(WEIGHTS_PATH)
    for path in (WEIGHTS_PATH, "link.safetensors"):
        assert_refused(f"{OUTLINES} -o run --start-from {path}", "would overwrite --start-from")


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (OUTLINES, WEIGHTS_PATH.name),
        (OUTLINES, "losses.jsonl"),
        (OUTLINES, "sheet-000002.png"),
        (OUTLINES, CHECKPOINT_PATH.name),
        ("train-photo images images", "cta-run.safetensors"),
        (EVALUATE, "sheet.jpg"),
        (EVALUATE, "scores.json"),
        (ABLATE, "claims.md"),
        (ABLATE, "lite-seed-0.jpg"),
    ],
)
def test_foreign_file_in_output_directory_is_not_overwritten(assert_refused, command, name):
    Path("run").mkdir()
    Path("run", name).write_text('{"author": "user"}')
    assert_refused(f"{command} -o run", name)


def test_resuming_checks_its_files_and_restores_missing_weights(assert_refused):
    command = f"{OUTLINES} -o run --start-from {SHIPPED_WEIGHTS['litestylefusion']}"
    assert run_command(command) == 0
    shutil.move(WEIGHTS_PATH, "trained.safetensors")
    assert_refused(f"{OUTLINES} -o run --start-from trained.safetensors", "with start_from")
    shutil.copy(SHIPPED_WEIGHTS["litestylefusion"], WEIGHTS_PATH)
    assert_refused(command, f"{WEIGHTS_PATH} is from another run")
    WEIGHTS_PATH.unlink()
    assert run_command(command) == 0
    expected_tensors = load_file("trained.safetensors")
    torch.testing.assert_close(load_file(WEIGHTS_PATH), expected_tensors, atol=0, rtol=0)

    checkpoint_bytes = CHECKPOINT_PATH.read_bytes()
    invert_last_byte(CHECKPOINT_PATH)
    assert_refused(command, "checksum does not match")
    for key in ("elapsed", "recipe"):
        CHECKPOINT_PATH.write_bytes(checkpoint_bytes)
        rewrite_without_checksum(CHECKPOINT_PATH, **{key: "[]"})
        assert_refused(command, f"{CHECKPOINT_PATH} is damaged")


def test_fine_tune_preserves_weights_installed_during_training(monkeypatch, capsys):
    installed_path = Path("comfy/models/styleloom", WEIGHTS_PATH.name)
    installed_path.parent.mkdir(parents=True)

    def install_other_weights(*_):
        installed_path.write_bytes(b"other weights")
        return SHIPPED_WEIGHTS["litestylefusion"]

    monkeypatch.setattr(fine_tune, "train_lite", install_other_weights)
    assert run_command("fine-tune images --comfy comfy -o run") == 1
    assert f"{installed_path} is from another run" in capsys.readouterr().err
    assert installed_path.read_bytes() == b"other weights"


def fail_writes_to(monkeypatch, name):
    def replace_file(source, destination):
        if Path(destination).name == name:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        os_replace(source, destination)

    os_replace = os.replace
    monkeypatch.setattr(os, "replace", replace_file)


@pytest.mark.parametrize(
    "name", [CHECKPOINT_PATH.name, WEIGHTS_PATH.name, "losses.jsonl", "sheet-000002.png"]
)
def test_run_resumes_after_disk_full_error(monkeypatch, capsys, name):
    with monkeypatch.context() as patch:
        fail_writes_to(patch, name)
        assert run_command(f"{OUTLINES} -o run") == 1
    message = capsys.readouterr().err.partition("styleloom: ")[2]
    assert name in message
    assert "No space left" in message
    assert run_command(f"{OUTLINES} -o run") == 0
    assert load_model(WEIGHTS_PATH)
    assert json.loads(Path("run/losses.jsonl").read_text().splitlines()[-1])["steps"] == 2
    assert not list(Path("run").glob(".*"))


def test_evaluate_preserves_both_reports_after_disk_full_error(assert_refused, monkeypatch):
    assert run_command(f"{EVALUATE} -o run --strength 0") == 0
    fail_writes_to(monkeypatch, "sheet.jpg")
    assert_refused(f"{EVALUATE} -o run", "No space left")


def test_skipped_files_are_reported(caplog):
    Path("images/phone.heic").write_bytes(b"\0\0\0\x18ftypheic" + bytes(12))
    Path("images/dangling.png").symlink_to("missing.png")
    write_rectangle("images/tiny.png", (8, 48))
    assert find_images(Path("images")) == [Path("images/1.png")]
    assert all(name in caplog.text for name in ("phone.heic", "dangling.png", "tiny.png"))


def test_generated_sheets_are_not_training_data():
    write_rectangle("images/scans/sheet-000001.png")
    expected_paths = find_images(Path("images"))
    assert len(expected_paths) == 2
    assert run_command(f"{OUTLINES} -o images/run") == 0
    assert run_command(f"{EVALUATE} -o images/scores") == 0
    assert find_images(Path("images")) == expected_paths
    assert run_command(f"{OUTLINES} -o images/run") == 0


def test_picture_set_equals_that_of_format_1():
    for path, size in {"a/2.png": 300, "a/10.jpg": 2000, "B.png": 400, ".c/é.png": 500}.items():
        write_rectangle(Path("set", path))
        os.truncate(Path("set", path), size)
    job = TrainingJob(Path("set"), Path("set/a"), Path("run"), torch.device("cpu"), 1)
    assert job.provenance["picture_set"] == "bcf9e2b9"


def test_convert_writes_the_weights_of_a_run_and_replaces_no_file(assert_refused):
    assert run_command(f"{OUTLINES} -o run") == 0
    assert run_command(f"convert {CHECKPOINT_PATH} -o converted.safetensors") == 0
    torch.testing.assert_close(
        load_file("converted.safetensors"), load_file(WEIGHTS_PATH), atol=0, rtol=0
    )
    assert_refused(f"convert run -o {CHECKPOINT_PATH}", "already exists")
    assert_refused("convert run -o weights.pt", "ends in .safetensors")
    assert_refused(f"convert {WEIGHTS_PATH}", "not a StyleLoom checkpoint file")
    assert_refused("convert images", "Specify the checkpoint.safetensors")
    rewrite_without_checksum(CHECKPOINT_PATH, elapsed="[]")
    assert_refused("convert run", "damaged metadata")
    write_tensors(CHECKPOINT_PATH, {"network/weight": torch.ones(1)}, {"kind": "checkpoint"})
    assert_refused("convert run", "does not contain a whole StyleLoom network")


def test_damaged_cache_entry_is_recomputed():
    images, calls = torch.ones(1, 3, 4, 4), []

    def extract_features(batch):
        calls.append(batch)
        return {"double": 2 * batch}

    for _ in range(2):
        get_or_extract_features(extract_features, images, Path("cache"))
    assert len(calls) == 1
    (entry_path,) = Path("cache").iterdir()
    for damage in (invert_last_byte, lambda path: os.truncate(path, 20)):
        damage(entry_path)
        assert torch.equal(
            get_or_extract_features(extract_features, images, Path("cache"))["double"], 2 * images
        )


def test_cache_key_depends_on_version_and_shape(monkeypatch):
    def extract_constant(value, shape):
        return get_or_extract_features(
            lambda _: {"x": torch.tensor([value])}, torch.ones(shape), Path("cache")
        )["x"]

    assert extract_constant(1, (1, 3, 2, 8)) == extract_constant(2, (1, 3, 2, 8)) == 1
    assert extract_constant(3, (1, 3, 8, 2)) == 3
    monkeypatch.setattr(cache, "CACHE_VERSION", cache.CACHE_VERSION + 1)
    assert extract_constant(4, (1, 3, 2, 8)) == 4


def test_vgg_file_without_metadata_loads():
    expected = {
        k: 2 * x.contiguous() for k, x in load_loss_network(None).layers.state_dict().items()
    }
    save_file(expected, "vgg.safetensors")
    torch.testing.assert_close(
        load_loss_network(Path("vgg.safetensors")).layers.state_dict(), expected
    )


def pair_files(paths, label_directory="y"):
    for path in paths.split():
        write_rectangle(path, (40, 48) if "narrow" in path else (48, 48))
    job = TrainingJob(Path("x"), Path(label_directory), Path("run"), torch.device("cpu"), 1)
    return " ".join(f"{image.as_posix()}={label.as_posix()}" for image, label in pair_labels(job))


@pytest.mark.parametrize(
    ("paths", "label_directory", "expected_pairs"),
    [
        ("x/a/1.jpg x/b/1.jpg y/a/1.png y/b/1.png", "y", "x/a/1.jpg=y/a/1.png x/b/1.jpg=y/b/1.png"),
        ("x/a/1.jpg x/b/1.jpg y/a/1.png", "y", "x/a/1.jpg=y/a/1.png"),
        ("x/a/1.jpg x/b/2.jpg y/1.png", "y", "x/a/1.jpg=y/1.png"),
        ("x/1.jpg x/y/1.png", "x/y", "x/1.jpg=x/y/1.png"),
        ("x/7.jpg 7.png", ".", "x/7.jpg=7.png"),
    ],
)
def test_labels_are_paired_by_path_or_unique_stem(paths, label_directory, expected_pairs):
    assert pair_files(paths, label_directory) == expected_pairs


@pytest.mark.parametrize(
    ("paths", "expected_message"),
    [
        ("x/a/1.jpg x/b/1.jpg y/1.png", r"Cannot tell whether y.1\.png labels"),
        ("x/1.jpg y/a/1.png y/b/1.png", "Cannot tell whether"),
        ("x/1.jpg y/1.png y/1.tif", "differ only in extension"),
        ("x/1.jpg y/narrow/1.png", r"1\.png is 40x48 px and x.1\.jpg is 48x48 px"),
    ],
)
def test_mismatched_labels_are_reported(paths, expected_message):
    with pytest.raises(InputError, match=expected_message):
        pair_files(paths)


def test_transparent_label_background_equals_black():
    label = Image.new("RGBA", (48, 48), "white")
    label.putalpha(Image.open("labels/1.png").convert("L"))
    label.save("transparent.png")
    opaque, transparent = (
        ContourDataset([(Path("images/1.png"), Path(path))], 1, 0)[0].styles
        for path in ("labels/1.png", "transparent.png")
    )
    assert torch.equal(opaque, transparent)
