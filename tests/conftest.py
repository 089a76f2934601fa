import importlib.util
import sys
from functools import partial
from pathlib import Path

import pytest
from hypothesis import settings

ROOT = Path(__file__).resolve().parent.parent

# Import by file location, as ComfyUI does, so that the checkout's directory name is irrelevant.
spec = importlib.util.spec_from_file_location("styleloom", ROOT / "__init__.py")
sys.modules["styleloom"] = styleloom = importlib.util.module_from_spec(spec)
spec.loader.exec_module(styleloom)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def model():
    """LiteStyleFusion in float32, so that tolerances do not depend on the CPU's default dtype."""
    import torch

    return styleloom.load_model(dtype=torch.float32)


@pytest.fixture(scope="session")
def photo_model():
    return styleloom.load_model("cta")


@pytest.fixture(scope="session")
def content_image():
    from images import load_sample

    return load_sample("content_castle", (192, 256))


@pytest.fixture(scope="session")
def style_image():
    from images import load_sample

    return load_sample("style_van_gogh_starry_night", (256, 320))


@pytest.fixture(scope="session")
def host(tmp_path_factory):
    from comfy_host import start_host
    from stub_models import write_stub_models

    base_directory = tmp_path_factory.mktemp("comfy")
    write_stub_models(base_directory / "models")
    with start_host(base_directory) as server:
        yield server


@pytest.fixture(scope="session")
def flagged_host(tmp_path_factory):
    """A second host, with the latest front end and every command-line flag that tests need."""
    from comfy_host import get_host_directory, start_host

    frontend = get_host_directory("frontend") / "comfyui_frontend_package/static"
    flags = ["--disable-metadata", "--force-fp32", "--fp16-intermediates"]
    with start_host(
        tmp_path_factory.mktemp("flagged"), *flags, "--front-end-root", frontend
    ) as server:
        yield server


@pytest.fixture(params=["painterly", "photo"])
def run_stylizer(request, model, photo_model):
    """Each stylizer, with its `style` and `model` arguments bound."""
    from images import load_sample

    style = load_sample("style_van_gogh_starry_night")
    if request.param == "painterly":
        return partial(styleloom.stylize, style=style, model=model)
    return partial(styleloom.stylize_photo, style=style, model=photo_model)


@pytest.fixture
def run_fast_stylizer(run_stylizer):
    """Like `run_stylizer`, with a small painterly working size, where strokes are irrelevant."""
    is_painterly = run_stylizer.func is styleloom.stylize
    return partial(run_stylizer, stroke_scale=4) if is_painterly else run_stylizer


@pytest.fixture
def training_directories(tmp_path, monkeypatch):
    """Create content/ and style/ in the working directory, and stub the loss networks."""
    import timm
    from images import load_sample
    from stub_loss_networks import create_untrained_model

    monkeypatch.setattr(timm, "create_model", create_untrained_model)
    monkeypatch.chdir(tmp_path)
    for name in ("content_lake", "content_street", "style_klimt_the_kiss", "style_morris_wandle"):
        styleloom.write_image(load_sample(name, (200, 240)), f"{name.split('_')[0]}/{name}.jpg")


def uses_shared_host(item):
    return "host" in item.fixturenames or item.path.is_relative_to(ROOT / "tests/host")


@pytest.hookimpl(tryfirst=True)  # xdist reads the markers in the same hook.
def pytest_collection_modifyitems(items):
    """Schedule for `--dist loadgroup`: one worker starts the hosts, and each file stays whole.

    The hosts' tests and the slow files go first, so that the workers finish together.
    """
    for item in items:
        item.add_marker(
            pytest.mark.xdist_group("host" if uses_shared_host(item) else item.path.stem)
        )
    items.sort(key=lambda x: (not uses_shared_host(x), not x.parent.get_closest_marker("slow")))


def pytest_addoption(parser):
    parser.addoption("--update-golden", action="store_true", help="rewrite tests/golden")
