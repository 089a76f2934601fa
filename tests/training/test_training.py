"""Short training runs, with stubs for the pretrained models."""

import json
import logging
import os
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pytest
import timm
import torch
from images import ROOT, load_sample
from safetensors import safe_open
from safetensors.torch import load_file
from stub_loss_networks import install_narrow_vgg

from styleloom import load_model, pattern_mask, read_image, stylize, stylize_photo, write_image
from styleloom.cli import main
from styleloom.core.cta.config import CtaConfig
from styleloom.core.cta.network import Cta
from styleloom.core.lite.config import LiteConfig
from styleloom.core.lite.network import LiteStyleFusion
from styleloom.core.models.weights import SHIPPED_WEIGHTS, load_network
from styleloom.training import trainer
from styleloom.training.cta.train import set_up_cta_training
from styleloom.training.data_loader import create_loader
from styleloom.training.dataset import PREVIEW_BATCH_INDEX
from styleloom.training.job import TrainingJob
from styleloom.training.lite.train import set_up_lite_training
from styleloom.training.recipe import CtaRecipe, LiteRecipe, Recipe

LITE_WEIGHTS = SHIPPED_WEIGHTS["litestylefusion"]
pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("training_directories")]


@pytest.fixture(name="narrow_vgg")
def _install_narrow_vgg(monkeypatch):
    install_narrow_vgg(monkeypatch)


def run_training(directory, *arguments):
    defaults = "--steps 4 --batch 2 --crop 32 --save-every 2 --device cpu".split()
    return main(["train", "content", "style", "-o", directory, *defaults, *map(str, arguments)])


def read_loss_log(directory):
    return [json.loads(line) for line in Path(directory, "losses.jsonl").read_text().splitlines()]


def read_training_metadata(path):
    with safe_open(path, "pt") as file:
        return json.loads(file.metadata()["training"])


@contextmanager
def interrupt_at_step(interrupted_step):
    def compute_factor_or_interrupt(step, *schedule):
        if step == interrupted_step:
            raise KeyboardInterrupt
        return compute_factor(step, *schedule)

    compute_factor = trainer.compute_lr_factor
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(trainer, trainer.compute_lr_factor.__name__, compute_factor_or_interrupt)
        yield


@contextmanager
def use_one_thread():
    """The thread count changes the order of summation."""
    thread_count = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(thread_count)


def assert_checkpoints_equal(*directories, atol=0, rtol=0):
    first, second = (load_file(f"{x}/checkpoint.safetensors") for x in directories)
    torch.testing.assert_close(first, second, atol=atol, rtol=rtol)


@pytest.mark.usefixtures("narrow_vgg")
def test_run_writes_loadable_weights_sheets_and_log(
    tmp_path, caplog, capsys, content_image, style_image
):
    (tmp_path / "style/corrupt.jpg").write_bytes(b"not an image")
    write_image(torch.ones(1, 4, 4, 3), "style/tiny.png")
    with caplog.at_level(logging.INFO):
        assert run_training("studio") == 0
    assert "style: 2 images, 2 skipped" in caplog.text
    assert read_image("studio/sheet-000004.png").shape == (1, 2 * 224, 3 * 224, 3)
    rows = read_loss_log("studio")
    assert [row["steps"] for row in rows] == [2, 4]
    assert set(rows[0]) >= {"content", "style", "identity", "pattern"}
    weights_path = "studio/litestylefusion-studio.safetensors"
    assert read_training_metadata(weights_path)["total_steps"] == 4
    assert stylize(content_image, style_image, load_model(weights_path)).isfinite().all()

    write_image(load_sample("style_monet_cliff_walk", (200, 240)), "style/style_morris_wandle.jpg")
    assert run_training("studio") == 1
    assert "picture_set" in capsys.readouterr().err


@pytest.mark.usefixtures("narrow_vgg")
def test_resumed_run_equals_uninterrupted_run(capsys):
    arguments = "--start-from", LITE_WEIGHTS, "--cache", "cache", "--echoes", 2
    assert run_training("uninterrupted", *arguments) == 0
    with interrupt_at_step(3):
        assert run_training("resumed", *arguments) == 130
    assert run_training("resumed", *arguments, "--seed", 1) == 1
    assert "was started with seed 0" in capsys.readouterr().err
    assert run_training("resumed", *arguments) == 0
    assert_checkpoints_equal("uninterrupted", "resumed")


def test_cache_and_vgg_file_preserve_losses_without_download(monkeypatch):
    monkeypatch.delattr(timm, "create_model")
    arguments = "--steps", 1, "--vgg", "vgg.safetensors"
    assert run_training("shipped", *arguments) == 0
    assert Path("vgg.safetensors").exists()
    assert run_training("cached", *arguments, "--cache", "cache") == 0
    expected, actual = (read_loss_log(x)[0] | {"seconds": 0} for x in ("shipped", "cached"))
    assert actual == pytest.approx(expected, rel=0.01)


@pytest.mark.usefixtures("narrow_vgg")
def test_training_from_scratch_replaces_only_the_decoder():
    assert run_training("run", "--steps", 1, "--learning-rate", 0, "--seed", 1) == 0
    before, after = load_file(LITE_WEIGHTS), load_file("run/litestylefusion-run.safetensors")
    changed = {name.split(".")[0] for name in after if not torch.equal(before[name], after[name])}
    assert changed == {"decoder"}
    assert not after["decoder.gate_head.weight"].any()


def test_cta_training_resumes_exactly(content_image, style_image):
    def run_cta_training(directory):
        options = "--steps 3 --batch 2 --save-every 1 --device cpu --cache cache"
        return main(["train-photo", "content", "style", "-o", directory, *options.split()])

    assert run_cta_training("uninterrupted") == 0
    with interrupt_at_step(1):
        assert run_cta_training("resumed") == 130
    assert run_cta_training("resumed") == 0
    assert_checkpoints_equal("uninterrupted", "resumed")
    assert read_loss_log("resumed")[0]["embedding"] > 0
    model = load_model("resumed/cta-resumed.safetensors")
    assert stylize_photo(content_image, style_image, model).isfinite().all()


@pytest.mark.parametrize(
    ("command", "kind", "loss_weights", "learning_rate"),
    [
        (
            "train --crop 32",
            "litestylefusion",
            {"content": 1, "style": 10, "identity": 50, "pattern": 0.5},
            1e-4,
        ),
    ],
)
@pytest.mark.usefixtures("narrow_vgg")
def test_paper_preset_uses_only_paper_losses(command, kind, loss_weights, learning_rate):
    command += " content style -o run --preset paper --steps 1 --batch 2 --device cpu"
    assert main([*command.split(), "--start-from", str(SHIPPED_WEIGHTS[kind])]) == 0
    recipe = read_training_metadata(f"run/{kind}-run.safetensors")
    assert (recipe["learning_rate"], recipe["batch"]) == (learning_rate, 2)
    assert {name: recipe[f"{name}_weight"] for name in loss_weights} == loss_weights
    nonzero_names = {name for name, value in read_loss_log("run")[0].items() if value}
    assert nonzero_names == {"steps", "seconds", *loss_weights}


@pytest.mark.parametrize(
    ("command", "kind", "side"), [("train", "litestylefusion", 224), ("train-photo", "cta", 192)]
)
@pytest.mark.usefixtures("narrow_vgg")
def test_gpu_preset_trains_at_its_image_size(command, kind, side):
    command += " content style -o run --preset gpu --steps 1 --batch 2 --device cpu"
    assert main([*command.split(), "--start-from", str(SHIPPED_WEIGHTS[kind])]) == 0
    assert read_image("run/sheet-000001.png").shape[1] == 2 * side
    assert load_model(f"run/{kind}-run.safetensors")


@pytest.mark.usefixtures("narrow_vgg")
def test_fine_tune_does_not_replace_weights_of_another_run(tmp_path, capsys):
    def run_fine_tune(*arguments):
        return main(["fine-tune", "style", "--steps", "1", "--device", "cpu", *arguments])

    assert run_fine_tune("--comfy", "content") == 1
    assert "has no models directory" in capsys.readouterr().err
    (tmp_path / "comfy/models").mkdir(parents=True)
    assert run_fine_tune("--comfy", "comfy") == run_fine_tune("--comfy", "comfy") == 0
    installed_path = tmp_path / "comfy/models/styleloom/litestylefusion-style.safetensors"
    expected_bytes = installed_path.read_bytes()
    assert run_fine_tune("--comfy", "comfy", "-o", "other/style") == 1
    assert "is from another run" in capsys.readouterr().err
    assert installed_path.read_bytes() == expected_bytes
    assert not (tmp_path / "other").exists()


@pytest.mark.usefixtures("narrow_vgg")
def test_two_processes_equal_one_at_same_total_batch():
    command = "train content style --steps 2 --batch 4 --parts 2 --crop 32 --device cpu".split()
    command += ["--start-from", str(LITE_WEIGHTS), "-o"]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
    torchrun += "--local-addr 127.0.0.1 --rdzv-backend c10d --rdzv-endpoint 127.0.0.1:0".split()
    subprocess.run(
        [*torchrun, ROOT / "tests/support/stub_loss_networks.py", *command, "distributed"],
        env=os.environ | {"OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": "lo"},
        check=True,
    )
    with use_one_thread():
        assert main([*command, "single"]) == 0
    assert_checkpoints_equal("single", "distributed", atol=1e-6, rtol=1e-4)
    name = "decoder.gate_head.weight"
    trained = load_file("distributed/checkpoint.safetensors")[f"network/{name}"]
    assert (trained - load_file(LITE_WEIGHTS)[name]).abs().max() > 1e-5
    assert len(read_loss_log("distributed")) == 1


def set_up_training(network):
    device = torch.device("cpu")
    job = TrainingJob(Path("content"), Path("style"), Path("run"), device, 1, None, Path("cache"))
    if isinstance(network, Cta):
        objective, dataset = set_up_cta_training(network, job, CtaRecipe(batch=2, steps=2))
    else:
        objective, dataset = set_up_lite_training(network, job, LiteRecipe(batch=2, crop=64))
    return job, objective, dataset


@pytest.mark.parametrize("kind", SHIPPED_WEIGHTS)
@pytest.mark.parametrize("mixed_precision", [False, True])
@pytest.mark.usefixtures("narrow_vgg")
def test_every_trainable_parameter_has_finite_nonzero_gradient(kind, mixed_precision):
    network = load_network(SHIPPED_WEIGHTS[kind])
    job, objective, dataset = set_up_training(network)
    batch = dataset[0].to(job.device)
    with torch.autocast("cpu", torch.bfloat16, mixed_precision):
        sum(objective.compute_losses(batch).values()).backward()
    frozen_prefixes = ("encoder.", "contour_head.", "face_head.", "backbone.")
    for name, parameter in network.named_parameters():
        if not name.startswith(frozen_prefixes):
            assert parameter.grad.isfinite().all(), name
            assert parameter.grad.any(), name


@pytest.mark.parametrize(
    ("network_class", "config"), [(LiteStyleFusion, LiteConfig()), (Cta, CtaConfig())]
)
@pytest.mark.usefixtures("narrow_vgg")
def test_training_reduces_loss_on_fixed_batch(network_class, config):
    torch.manual_seed(0)
    network = network_class(config)
    job, objective, dataset = set_up_training(network)
    batch = dataset[0].to(job.device)
    initial_loss = sum(objective.compute_losses(batch).values())
    run_config = replace(job.create_run_config(Recipe(steps=12, learning_rate=5e-3)), save_every=12)
    batches = dict.fromkeys(range(12), batch) | {PREVIEW_BATCH_INDEX: dataset[PREVIEW_BATCH_INDEX]}
    trainer.run_training_loop(network, objective, batches, run_config)
    assert sum(objective.compute_losses(batch).values()) < 0.95 * initial_loss


@pytest.mark.usefixtures("narrow_vgg")
def test_worker_process_prepares_the_same_batch():
    """Forkserver pickles the dataset as spawn does, and also limits file descriptors."""
    network = load_network(LITE_WEIGHTS)
    network.extra_tensors = [torch.zeros(1) for _ in range(256)]
    _, _, dataset = set_up_training(network)
    method = "forkserver" if os.name == "posix" else "spawn"
    (batch,) = create_loader(dataset, [3], num_workers=1, multiprocessing_context=method)
    with use_one_thread():
        torch.testing.assert_close(batch.prepared, dataset[3].prepared)


def write_contour_labels():
    for name in ("content_lake", "content_street"):
        write_image(pattern_mask(read_image(f"content/{name}.jpg"), width=1), f"labels/{name}.png")


def test_outline_training_changes_only_contour_head():
    write_contour_labels()
    command = "train-outlines content labels -o run --steps 2 --batch 2 --device cpu"
    assert main(command.split()) == 0
    before, after = load_file(LITE_WEIGHTS), load_file("run/litestylefusion-run.safetensors")
    changed = {name.split(".")[0] for name in after if not torch.equal(before[name], after[name])}
    assert changed == {"contour_head"}


def test_total_steps_accumulate_over_runs():
    write_contour_labels()
    command = "train-outlines content labels --steps 1 --batch 2 --device cpu"
    first_path, second_path = (f"{x}/litestylefusion-{x}.safetensors" for x in ("a", "b"))
    assert main(f"{command} -o a".split()) == 0
    assert main(f"{command} -o b --start-from {first_path}".split()) == 0
    shipped = read_training_metadata(LITE_WEIGHTS)
    initial_steps = shipped.get("total_steps", shipped["steps_done"])
    for path, step_count in ((first_path, 1), (second_path, 2)):
        metadata = read_training_metadata(path)
        assert (metadata["steps_done"], metadata["total_steps"]) == (1, initial_steps + step_count)
