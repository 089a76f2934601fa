"""An accelerator stylizes several frames in one pass, with the result of one frame per pass."""

from functools import partial
from unittest.mock import Mock

import pytest
import torch
from images import load_sample

from styleloom import InputError, stylize, stylize_photo
from styleloom.core.base.chunks import allow_window_pixels
from styleloom.core.base.memory import MAX_ACCELERATOR_WINDOW_PIXELS

pytestmark = pytest.mark.slow
SIZE = (144, 160)
use_accelerator_windows = partial(allow_window_pixels, MAX_ACCELERATOR_WINDOW_PIXELS)


def load_frames():
    return torch.cat([load_sample(f"content_{x}", SIZE) for x in ("castle", "lake", "street")])


def make_masks():
    """The second frame's mask is empty."""
    ramp = torch.linspace(-1, 2, SIZE[1]).clamp(0, 1).expand(SIZE)
    return torch.stack([ramp, 0 * ramp, 0.5 * ramp.flip(1)])


def make_clip():
    """A still, its duplicate, a partial change, and a cut."""
    first, _, last = load_frames()
    changed = first.clone()
    changed[40:80, 40:80] = first[40:80, 38:78]
    return torch.stack([first, first, changed, last])


CASES = {
    "plain": lambda: {},
    "repeat": lambda: {"repeat": "half-drop", "strength": 0.6},
    "masks": lambda: {"mask": make_masks()},
    "alpha": lambda: {"content": torch.cat([load_frames(), make_masks()[..., None]], 3)},
    "video": lambda: {"content": make_clip(), "video": "steady", "mask": make_masks()[0]},
}


@pytest.fixture(params=["painterly", "photo"])
def run_stylizer(request, model, photo_model, style_image):
    function = {
        "painterly": partial(stylize, model=model, stroke_scale=4),
        "photo": partial(stylize_photo, model=photo_model),
    }[request.param]
    return partial(function, content=load_frames(), style=style_image, video="off")


def get_first_layer(run_stylizer):
    return next(x for x in run_stylizer.keywords["model"].network.modules() if hasattr(x, "weight"))


@pytest.mark.parametrize("case", CASES)
def test_one_pass_gives_the_result_of_one_pass_per_frame(run_stylizer, case):
    expected = run_stylizer(**CASES[case]())
    hook = Mock(return_value=None)
    with use_accelerator_windows(), get_first_layer(run_stylizer).register_forward_hook(hook):
        actual = run_stylizer(**CASES[case]())
    assert max(len(call.args[2]) for call in hook.call_args_list) > 1
    errors = (actual - expected).abs() * (expected[..., 3:] if case == "alpha" else 1)
    # Rounding can select other strokes in part of a frame.
    assert errors.flatten(1).quantile(0.7, 1).max() < 0.25 / 255


def test_one_empty_mask_in_a_pass_is_reported(run_stylizer):
    notify = Mock()
    with use_accelerator_windows():
        run_stylizer(mask=make_masks()[::2], content=load_frames()[:2], notify=notify)
        notify.assert_not_called()
        result = run_stylizer(mask=make_masks(), notify=notify)
    assert "selects nothing" in notify.call_args.args[0]
    assert torch.equal(result[1], load_frames()[1])


def test_pass_that_runs_out_of_memory_is_repeated_frame_by_frame(run_stylizer):
    def reject_batches(module, inputs):
        if len(inputs[0]) > 1:
            raise torch.OutOfMemoryError

    expected = run_stylizer()
    layer = get_first_layer(run_stylizer)
    with use_accelerator_windows(), layer.register_forward_pre_hook(reject_batches):
        torch.testing.assert_close(run_stylizer(), expected, atol=0.5 / 255, rtol=0)


def test_nan_in_one_frame_of_a_pass_is_rejected(run_stylizer):
    content = load_frames()
    content[2, -1, -1, 0] = torch.nan
    with use_accelerator_windows(), pytest.raises(InputError, match="content holds NaN"):
        run_stylizer(content=content)
