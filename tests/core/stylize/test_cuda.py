"""On a CUDA device, results are close to the CPU's."""

from functools import partial

import pytest
import torch
from images import compute_mae, load_sample, make_disk, resize_bicubic

import styleloom

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
SIZE = (384, 512)
STYLIZERS = {
    "draft": ("litestylefusion", partial(styleloom.stylize, quality="draft")),
    "standard": ("litestylefusion", styleloom.stylize),
    "cta": ("cta", styleloom.stylize_photo),
}


def load_batch(*names, size=SIZE):
    return torch.cat([load_sample(f"content_{name}", size) for name in names])


def load_style(name="klimt_the_kiss"):
    return load_sample(f"style_{name}", (512, 512))


CASES = {
    "default": lambda: {},
    "half-drop": lambda: {"repeat": "half-drop", "keep_brightness": 0.5, "strength": 0.8},
    "batch": lambda: {"content": load_batch("castle", "lake", "street"), "video": "off"},
    "stills": lambda: {"content": load_batch("castle", "lake", "street")},
    "print": lambda: {"content": load_batch("lake", size=(1080, 1920))},
    "gray": lambda: {"content": load_batch("lake", size=(97, 131))[..., :1].half()},
    "mask": lambda: {"mask": make_disk(96)[..., 0]},
    "regions": lambda: {
        "regions": styleloom.style_region(load_style("morris_wandle"), mask=make_disk(96)[..., 0])
    },
    "video": lambda: {
        "content": torch.cat([load_batch("lake").roll(2 * index, 2) for index in range(3)]),
        "video": "follow-motion",
    },
}


@pytest.fixture(params=STYLIZERS)
def stylizer(request):
    """Return a function of the model and settings, and a function that loads the model."""
    kind, stylize = STYLIZERS[request.param]
    defaults = {"content": load_batch("castle"), "style": load_style()}
    return partial(stylize, **defaults), partial(styleloom.load_model, kind)


@pytest.mark.parametrize("case", CASES)
def test_cuda_result_is_close_to_cpu_result(stylizer, case):
    (stylize, load_model), settings = stylizer, CASES[case]()
    actual, expected = (stylize(model=load_model(x), **settings) for x in ("cuda", "cpu"))
    errors = (actual - expected).abs()
    # Rounding can select other strokes in part of a painterly result.
    assert (errors.max() if stylize.func is styleloom.stylize_photo else errors.mean()) < 2 / 255


def test_same_inputs_give_the_same_result(stylizer):
    stylize, load_model = stylizer
    first, second = (stylize(model=load_model("cuda"), **CASES["mask"]()) for _ in range(2))
    assert torch.equal(first, second)


def test_fine_result_is_close_to_cpu_result():
    content, style = load_batch("castle"), load_style()
    actual, expected = (
        styleloom.stylize(
            content, style, styleloom.load_model(device=x), quality="fine", stroke_scale=4
        )
        for x in ("cuda", "cpu")
    )
    assert compute_mae(*(resize_bicubic(x, (24, 32)) for x in (actual, expected))) < 4 / 255
