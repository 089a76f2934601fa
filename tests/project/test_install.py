"""Each installation method yields a package that stylizes offline, outside this checkout."""

import os
import shutil
import subprocess
import sys
import zipfile
from importlib.metadata import version
from pathlib import Path

import pytest
from comfy_host import get_host_directory, load_workflow, start_host
from images import ROOT, compute_palette_distance, load_sample

from styleloom import read_image

pytestmark = pytest.mark.slow

BIN_DIRECTORY = Path(sys.executable).parent
# With no index, pip cannot replace an installed package.
OFFLINE_ENVIRONMENT = os.environ | {"PIP_NO_INDEX": "1", "DO_NOT_TRACK": "1", "HF_HUB_OFFLINE": "1"}
OFFLINE_STYLIZE_SCRIPT = """
import sys
sys.modules.update(dict.fromkeys(["skimage", "tifffile", "timm"]))  # Simulate no extras.
sys.addaudithook(lambda event, _: event.startswith(("socket.connect", "socket.getaddr")) and 1 / 0)
import styleloom.cli
from pathlib import Path
samples = Path(styleloom.__file__).parent / "samples"
assert samples.is_relative_to(Path.cwd())
inputs = [str(samples / name) for name in ("content_lake.jpg", "style_signac_calanque.jpg")]
sys.exit(styleloom.cli.main(["stylize", *inputs, "-o", "stylized.png"]))
"""


def run_command(*command, cwd=None, **variables):
    """Assert that `command` succeeds, and return its stdout and stderr."""
    environment = OFFLINE_ENVIRONMENT | variables
    process = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout + process.stderr


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A temporary repository with this working tree as its only commit."""
    directory = tmp_path_factory.mktemp("origin") / "StyleLoom"
    run_command("git", "init", directory)
    git = ["git", "--git-dir", directory / ".git", "--work-tree", ROOT]
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    run_command(*git, "add", "--all", cwd=ROOT)
    run_command(*git, *identity, "commit", "-m", "All")
    run_command("git", "reset", "--hard", cwd=directory)
    return directory


def check_quick_start_output(image):
    style = load_sample("style_signac_calanque")
    content_distance = compute_palette_distance(load_sample("content_lake"), style)
    assert compute_palette_distance(image, style) < content_distance / 2


def check_quick_start_template(base_directory, pack_directory):
    with start_host(base_directory) as host:
        prompt = host.convert_workflow(load_workflow("quick_start", pack_directory))
        check_quick_start_output(host.read_output(host.run_prompt(prompt)["7"]))


def test_pip_install_from_git_stylizes_without_extras_or_network(repository, tmp_path):
    """pip builds a wheel and installs it, so this also covers the wheel's contents."""
    flags = ["--no-deps", "--no-build-isolation", "--target", tmp_path]
    run_command(sys.executable, "-m", "pip", "install", *flags, f"git+{repository.as_uri()}")
    run_command(sys.executable, "-c", OFFLINE_STYLIZE_SCRIPT, cwd=tmp_path)
    check_quick_start_output(read_image(tmp_path / "stylized.png"))


def test_manager_clone_keeps_torch_and_runs_under_any_directory_name(repository, tmp_path):
    host_directory, torch_version = tmp_path / "ComfyUI", version("torch")
    shutil.copytree(get_host_directory(), host_directory, ignore=shutil.ignore_patterns("user"))
    (config_directory := host_directory / "user/__manager").mkdir(parents=True)
    config = "[default]\nnetwork_mode = offline\nuse_uv = False\n"
    (config_directory / "config.ini").write_text(config)
    url = f"file://localhost{repository}"
    command = [BIN_DIRECTORY / "cm-cli", "install", url, "--mode", "cache", "--exit-on-fail"]
    output = run_command(*command, cwd=host_directory, COMFYUI_PATH=str(host_directory))
    assert "[INSTALLED]" in output
    assert version("torch") == torch_version
    clone = host_directory / "custom_nodes/StyleLoom"
    check_quick_start_template(host_directory, clone.rename(clone.with_name("my.loom 2 (é)")))


def test_registry_archive_is_valid_and_contains_only_runtime_files(repository, tmp_path):
    run_command("git", "clone", repository, clone := tmp_path / "clone")
    comfy_node = [BIN_DIRECTORY / "comfy", "--skip-prompt", "--no-json", "node"]
    variables = {"HOME": str(tmp_path), "XDG_CONFIG_HOME": str(tmp_path)}
    report = run_command(*comfy_node, "validate", cwd=clone, **variables)
    assert "All validation checks passed" in report
    assert "warning" not in report.lower()
    run_command(*comfy_node, "pack", cwd=clone, **variables)
    with zipfile.ZipFile(clone / "node.zip") as archive:
        top_level_names = {name.split("/")[0] for name in archive.namelist()}
        archive.extractall(pack_directory := tmp_path / "custom_nodes/styleloom")
    assert {name for name in top_level_names if "." not in name} == set(
        "LICENSE cli core evaluation nodes samples training web weights workflows".split()
    )
    assert (pack_directory / "web/docs/StyleLoomLiteStylize.md").exists()
    check_quick_start_template(tmp_path, pack_directory)


def test_import_and_stylize_do_not_import_slow_modules(tmp_path):
    (tmp_path / "styleloom").symlink_to(ROOT)
    script = """
import sys, styleloom.api, torch
assert not {"cv2", "pyvips"} & sys.modules.keys()
styleloom.stylize(torch.rand(1, 8, 8, 3), torch.rand(1, 8, 8, 3), styleloom.load_model())
assert not {"timm", "torchvision", "torch._dynamo"} & sys.modules.keys()
"""
    run_command(sys.executable, "-c", script, cwd=tmp_path)
