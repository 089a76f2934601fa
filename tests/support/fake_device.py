"""A fake accelerator that computes on the CPU and, like CUDA, rejects mixed-device operands.

Registering it is irreversible, so this file runs as a subprocess. For each case, it prints the
mean absolute error against the CPU, and the counts of operators, reads back and uploads.
"""

import json
import sys
from collections import Counter

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

_setup_privateuseone_for_python_backend("fake_gpu")
DEVICE = torch.device("fake_gpu:0")
CROSS_DEVICE_OPERATORS = ("aten._to_copy", "aten.copy_", "aten.index.", "aten.index_put")
SYNCHRONIZING_OPERATORS = ("aten._local_scalar_dense", "aten.equal", "aten.nonzero")
STEADY_STATE_CASES = ("plain", "batch", "print")  # Their second call is counted.
counts = Counter()


class FakeDeviceTensor(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, values):
        wrapper = torch.Tensor._make_wrapper_subclass(
            cls,
            values.shape,
            values.stride(),
            values.storage_offset(),
            dtype=values.dtype,
            device=DEVICE,
        )
        wrapper.cpu_tensor = values
        return wrapper

    @classmethod
    def __torch_dispatch__(cls, operator, types, args=(), kwargs=None):
        return dispatch_operator(operator, args, kwargs or {})

    def tolist(self):
        return self.cpu().tolist()


class FakeDeviceMode(TorchDispatchMode):
    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        return dispatch_operator(operator, args, kwargs or {})


def dispatch_operator(operator, args, kwargs):
    name, target_device = str(operator), kwargs.get("device")
    tensors = [x for x in tree_leaves((args, kwargs)) if isinstance(x, torch.Tensor)]
    device_tensors = [x for x in tensors if isinstance(x, FakeDeviceTensor)]
    if device_tensors and not name.startswith(CROSS_DEVICE_OPERATORS):
        assert all(isinstance(x, FakeDeviceTensor) or not x.ndim for x in tensors), (
            f"{name} mixes devices"
        )
    if device_tensors and name.startswith(CROSS_DEVICE_OPERATORS[2:]):
        assert isinstance(args[0], FakeDeviceTensor), (
            f"{name} indexes a CPU tensor with a device tensor"
        )
    is_result_on_device = (
        target_device.type == DEVICE.type if target_device else bool(device_tensors)
    )
    unwrapped = tree_map(
        lambda x: x.cpu_tensor if isinstance(x, FakeDeviceTensor) else x, (args, kwargs)
    )
    result = operator(*unwrapped[0], **unwrapped[1] | ({"device": "cpu"} if target_device else {}))
    is_view = operator.is_view or name.startswith(
        ("aten._unsafe_view", "aten.empty", "aten.new_empty")
    )
    counts["operators"] += is_result_on_device and not is_view
    counts["reads"] += bool(device_tensors) and (
        not is_result_on_device or name.startswith(SYNCHRONIZING_OPERATORS)
    )
    if name.startswith(CROSS_DEVICE_OPERATORS[:2]):
        is_source_on_device = isinstance(args[name.startswith("aten.copy_")], FakeDeviceTensor)
        counts["reads"] += is_source_on_device and not isinstance(args[0], FakeDeviceTensor)
        counts["uploads"] += is_result_on_device and not is_source_on_device
    originals = {id(x.cpu_tensor if isinstance(x, FakeDeviceTensor) else x): x for x in tensors}

    def wrap_result(x):
        if not isinstance(x, torch.Tensor):
            return x
        return (
            originals[id(x)]
            if id(x) in originals
            else FakeDeviceTensor(x)
            if is_result_on_device
            else x
        )

    return tree_map(wrap_result, result)


def wrap_tensor_factory(factory):
    """Create on the CPU, then copy: `factory` would write to device memory without dispatch."""

    def create_tensor(*args, device=None, **kwargs):
        if isinstance(args[0], torch.Tensor):
            like, *args = args
            device, kwargs = device or like.device, {"dtype": like.dtype} | kwargs
        return factory(*args, **kwargs).to(device)

    return create_tensor


def patch_tensor_factories():
    torch.tensor = torch.Tensor.new_tensor = wrap_tensor_factory(torch.tensor)


def iterate_cases():
    import conftest  # noqa: F401
    from images import load_sample, make_disk, make_noise

    import styleloom

    content_image, style = (
        load_sample("content_castle", (96, 128)),
        load_sample("style_klimt_the_kiss"),
    )
    mask = make_disk(96)[..., 0]
    common_cases = {
        "plain": {},
        "repeat": {"repeat": "third-drop"},
        "batch": {"content": torch.cat([content_image, content_image.flip(1)]), "video": "off"},
        "mask and alpha": {
            "content": torch.cat([content_image, make_noise(1, 96, 128, 1).round()], 3),
            "mask": mask,
        },
        "regions": {
            "regions": styleloom.style_region(content_image.flip(1), mask=mask, style_mask=mask)
        },
        "video": {
            "content": torch.cat([content_image, content_image.roll(1, 2)]),
            "video": "follow-motion",
        },
        "print": {"content": load_sample("content_lake", (1100, 1300))},
    }
    painterly_cases = {
        "outlines": {"pattern_mask": mask, "outline_strength": 1, "keep_color": 0.5},
        "draft": {"quality": "draft", "content": load_sample("content_lake", (400, 400))},
        "mosaic": {"content": make_noise(1, 64, 1200, 3)},
    }
    photo_cases = {"threshold": {"threshold": 0.2}, "auto": {"auto_threshold": True}}
    for kind, run_stylizer, specific_cases in (
        ("litestylefusion", styleloom.stylize, painterly_cases),
        ("cta", styleloom.stylize_photo, photo_cases),
    ):
        models = [styleloom.load_model(kind, x, torch.float32) for x in ("cpu", DEVICE)]
        for name, settings in (common_cases | specific_cases).items():
            settings = {"content": content_image, "style": style} | settings
            if kind == "litestylefusion" and name in (
                "repeat",
                "mask and alpha",
                "regions",
                "video",
                "outlines",
            ):
                settings["stroke_scale"] = 3  # For speed.
            yield (
                f"{kind}, {name}",
                models,
                lambda model, run_stylizer=run_stylizer, x=settings: run_stylizer(model=model, **x),
            )
        if kind == "litestylefusion":
            yield (
                "learned outlines",
                models,
                lambda x: styleloom.pattern_mask(content_image, method="learned", model=x),
            )


if __name__ == "__main__":
    patch_tensor_factories()
    report = {}
    with torch.no_grad(), FakeDeviceMode():
        for name, (cpu_model, device_model), run_stylizer in iterate_cases():
            expected = run_stylizer(cpu_model)
            if name.endswith(STEADY_STATE_CASES):
                run_stylizer(device_model)
            counts.clear()
            errors = (run_stylizer(device_model) - expected).abs()
            # Hard attention turns a rounding error into other strokes in part of the image.
            distance = errors.median() if name.startswith("litestylefusion") else errors.mean()
            report[name] = {"distance": float(distance), **counts}
    json.dump(report, sys.stdout)
