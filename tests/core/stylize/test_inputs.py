"""Every input gives a correct result, or an error that names the input."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
import torch
from images import (
    apply_jpeg_compression,
    compute_gradient_energy,
    compute_mae,
    load_sample,
    make_noise,
)
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.flop_counter import FlopCounterMode

from styleloom import InputError, style_region, stylize, stylize_photo


@pytest.fixture(scope="module")
def run_painterly(model, content_image, style_image):
    """A large `stroke_scale` reduces the working size, and so the test time."""
    return partial(stylize, content=content_image, style=style_image, model=model, stroke_scale=4.0)


@pytest.fixture(scope="module")
def run_photo(photo_model, content_image, style_image):
    return partial(stylize_photo, content=content_image, style=style_image, model=photo_model)


@pytest.fixture(
    scope="module", params=[pytest.param("run_painterly", marks=pytest.mark.slow), "run_photo"]
)
def run_stylizer(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize("size", [(1, 1), (274, 414), (97, 211), (3, 700), (700, 2)])
def test_output_has_the_content_size(run_stylizer, size):
    result = run_stylizer(content=make_noise(1, *size, 3))
    assert result.shape == (1, *size, 3)
    assert result.dtype == torch.float32
    assert 0 <= result.min() <= result.max() <= 1


@pytest.mark.parametrize("size", [(1, 1), (3, 5), (2, 900)])
def test_tiny_style_transfers_its_color(run_stylizer, size):
    red = torch.tensor([0.8, 0.2, 0.1])
    assert compute_mae(run_stylizer(style=red.expand(1, *size, 3)).mean((0, 1, 2)), red) < 0.06


def test_gray_content_gets_the_style_colors(run_stylizer, content_image):
    result = run_stylizer(
        content=content_image.mean(3, keepdim=True), style=load_sample("content_lake", (192, 256))
    )
    assert (result[..., 2] - result[..., 0]).mean() > 0.08


def test_gray_style_gives_gray_output(run_stylizer, style_image):
    assert run_stylizer(style=style_image[..., :1]).diff(dim=3).abs().mean() < 0.02


@pytest.mark.parametrize("size", [(274, 414), (1080, 1920), (211, 307)])
def test_output_has_no_border_artifacts(run_stylizer, size):
    y, x = (torch.linspace(0.1, 0.45, side) for side in size)
    result = run_stylizer(content=(y[:, None] + x)[None, ..., None])
    for rows in (result[0], result[0].transpose(0, 1)):
        steps = rows.diff(dim=0).abs().mean((1, 2))
        assert max(steps[:4].max(), steps[-4:].max()) < 1.15 * steps[4:-4].max()


@pytest.mark.parametrize("level", [0.0, 0.93])
def test_noise_and_banding_of_a_blank_frame_are_not_amplified(run_stylizer, level):
    flat = torch.full((1, 256, 256, 3), level + 0.035)
    noisy = apply_jpeg_compression(
        flat + torch.linspace(-0.02, 0.02, 256)[:, None] + make_noise(256, 256, 3) / 70, 40
    )
    flat_result, result = run_stylizer(content=flat), run_stylizer(content=noisy)
    assert compute_gradient_energy(result) < 1.3 * compute_gradient_energy(
        flat_result
    ) + 1.5 * compute_gradient_energy(noisy)
    assert result.std((1, 2)).mean() < 1.3 * flat_result.std((1, 2)).mean() + 1.5 * noisy.std()
    plain = run_stylizer(content=noisy, style=torch.tensor([0.2, 0.4, 0.7]).expand(1, 64, 64, 3))
    assert plain.std((1, 2)).max() < 1.5 * noisy.std()


def test_masked_out_pixels_do_not_affect_the_output(run_stylizer, content_image):
    """Load Image returns a cutout as a mask and colors, which are arbitrary where transparent."""
    hidden = torch.ones(1, 192, 256)
    hidden[:, 40:150, 60:200] = 0
    first, second = (
        run_stylizer(
            content=content_image.where(hidden[..., None] == 0, fill_value),
            mask=hidden,
            invert_mask=True,
        )
        for fill_value in (0, 1)
    )
    assert torch.equal(first[:, 40:150, 60:200], second[:, 40:150, 60:200])


@pytest.mark.parametrize("shape", [(1, 1), (1, 1, 1), (1, 500, 37), (192, 256)])
def test_all_ones_mask_of_any_shape_equals_no_mask(run_stylizer, shape):
    assert compute_mae(run_stylizer(mask=torch.ones(shape)), run_stylizer()) < 1 / 255


def test_every_operator_is_supported_by_mps(run_stylizer, content_image):
    class OperatorRecorder(TorchDispatchMode):
        def __torch_dispatch__(self, operator, types, arguments=(), keywords=None):
            result = operator(*arguments, **keywords or {})
            # 1-D float64 tensors are computed on the CPU, and cast before the transfer.
            is_map = isinstance(result, torch.Tensor) and result.ndim > 1
            operator_names.add(
                "float64" if is_map and result.dtype == torch.float64 else str(operator)
            )
            return result

    operator_names, content = (
        set(),
        torch.cat([content_image, make_noise(1, 192, 256, 1).round()], 3),
    )
    with OperatorRecorder():
        run_stylizer(
            content=content,
            style=make_noise(1, 700, 611, 3),
            mask=make_noise(9, 9),
            repeat="third-drop",
        )
    assert any("convolution" in name for name in operator_names)
    unsupported = ("float64", "adaptive", "eig", "svd", "_aa", "3d")
    assert [name for name in operator_names if any(word in name for word in unsupported)] == []


def test_alpha_is_preserved_and_transparent_pixels_do_not_affect_the_output(
    run_stylizer, content_image
):
    alpha = torch.zeros_like(content_image[..., :1])
    alpha[:, 40:150, 60:200] = 1
    first, second = (
        run_stylizer(content=torch.cat([torch.where(alpha > 0, content_image, hidden), alpha], 3))
        for hidden in (0, 1)
    )
    assert torch.equal(first[..., 3:], alpha)
    assert torch.equal(first * alpha, second * alpha)


def test_transparent_style_pixels_do_not_affect_the_output(run_stylizer, style_image):
    alpha = torch.ones_like(style_image[..., :1])
    alpha[:, :, 160:] = 0
    green = torch.where(alpha > 0, style_image, torch.tensor([0.0, 1, 0]))
    assert torch.equal(
        *(run_stylizer(style=torch.cat([colors, alpha], 3)) for colors in (style_image, green))
    )


def test_output_is_independent_of_dtype_strides_and_overshoot(run_stylizer, content_image):
    clean = content_image.bfloat16().half().float()
    strided = clean.permute(0, 3, 1, 2).contiguous().permute(0, 2, 3, 1)
    overshooting = torch.where(clean == 1, 1.02, clean)
    expected = run_stylizer(content=clean)
    for content in (clean.half(), clean.bfloat16(), clean.double(), strided, overshooting):
        assert torch.equal(run_stylizer(content=content), expected)


def test_inputs_are_not_modified(run_painterly, run_photo, content_image, style_image):
    inputs = {"content": content_image, "style": style_image, "mask": make_noise(192, 256)}
    copies = {name: tensor.clone() for name, tensor in inputs.items()}
    run_painterly(**copies, pattern_mask=copies["mask"], keep_color=0.5, invert_mask=True)
    run_photo(**copies, invert_mask=True)
    assert all(torch.equal(copies[name], inputs[name]) for name in inputs)


def test_batched_output_equals_unbatched_output(run_stylizer, content_image, style_image):
    contents, styles = (
        torch.cat([content_image, content_image.flip(2)]),
        torch.cat([style_image, 1 - style_image]),
    )
    assert torch.equal(run_stylizer(content=contents)[1:], run_stylizer(content=contents[1:]))
    assert torch.equal(run_stylizer(style=styles)[1:], run_stylizer(style=styles[1:]))
    assert torch.equal(
        run_stylizer(content=contents, style=styles)[1:],
        run_stylizer(content=contents[1:], style=styles[1:]),
    )


def test_style_edited_in_place_is_encoded_again(run_stylizer, style_image):
    style = style_image.clone()
    before = run_stylizer(style=style)
    style[..., 2] = 0
    assert run_stylizer(style=style)[..., 2].mean() < before[..., 2].mean() / 3


def test_output_equals_content_where_resized_mask_is_zero(run_stylizer, content_image):
    left = torch.zeros(48, 64)
    left[:, :32] = 1
    masked, inverted = run_stylizer(mask=left), run_stylizer(mask=left, invert_mask=True)
    assert torch.equal(masked[:, :, 132:], content_image[:, :, 132:])
    assert torch.equal(inverted[:, :, :124], content_image[:, :, :124])
    assert compute_mae(masked[:, :, :124], content_image[:, :, :124]) > 0.05


@pytest.mark.parametrize("channel_count", [1, 3, 4])
def test_strength_0_preserves_values_outside_the_unit_range(run_stylizer, channel_count):
    content = 40 * make_noise(2, 24, 32, channel_count) ** 4 - 0.2
    result = run_stylizer(content=content, strength=0, mask=make_noise(24, 32))
    assert torch.equal(result, content.expand_as(result))


@pytest.mark.parametrize("has_region", [False, True])
def test_mask_blends_with_values_outside_the_unit_range(run_stylizer, content_image, has_region):
    clip = 3 * content_image[:, :48, :64] - 1.5 + 0.01 * make_noise(2, 48, 64, 3)
    clip[:, 20:24] = 1e9
    content = torch.cat([clip, 0.5 + make_noise(48, 64, 1).expand(2, -1, -1, -1) / 2], 3)
    mask = torch.linspace(-0.5, 1.5, 64).clamp(0, 1).expand(48, -1)
    options = {
        "mask": mask,
        "regions": style_region(content_image, weight=0.5) if has_region else None,
    }
    result, clamped = (run_stylizer(content=x, **options) for x in (content, content.clamp(0, 1)))
    assert torch.equal(result[:, mask == 0], content[:, mask == 0])
    excess = (1 - mask[..., None]) * (content - content.clamp(0, 1))
    assert torch.allclose(result, clamped + excess, atol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("size", "options"),
    [
        ((16, 512), {}),
        ((4000, 8), {}),
        ((24, 384), {"repeat": "half-drop"}),
        ((16, 512), {"regions": style_region(make_noise(1, 128, 128, 3), mask=torch.eye(2)[:1])}),
    ],
)
def test_narrow_content_needs_no_more_flops_than_a_square(model, content_image, size, options):
    def count_flops(size):
        model.forget_styles()
        with FlopCounterMode(display=False) as counter:
            stylize(make_noise(1, *size, 3), content_image, model, **options)
        return counter.get_total_flops()

    assert count_flops(size) <= count_flops((512, 512))


@pytest.mark.slow
def test_concurrent_calls_on_one_model_equal_sequential_calls(run_stylizer):
    """There are more styles than cache entries, each large enough for a fine atlas."""
    content, model = load_sample("content_lake", (176, 176)), run_stylizer.keywords["model"]
    styles = [load_sample(f"style_{x}", (680, 680)) for x in ("klimt_the_kiss", "morris_wandle")]
    styles.append(1 - styles[0])
    expected = [run_stylizer(content=content, style=style) for style in styles]

    def matches_expected(index):
        result = run_stylizer(content=content, style=styles[index % 3])
        if index % 4 == 0:
            model.forget_styles()
        return torch.allclose(result, expected[index % 3], atol=1e-3)

    with ThreadPoolExecutor(3) as pool:
        assert all(pool.map(matches_expected, range(6)))


def test_cache_changes_during_a_style_lookup_do_not_affect_the_call(
    run_stylizer, content_image, monkeypatch
):
    """Run a second call during the key comparison, an interleaving that threads rarely produce."""
    style, other_style, compare = content_image.flip(1), 1 - content_image, torch.equal
    run_stylizer(style=other_style)
    expected = run_stylizer(style=style)

    def compare_and_interleave(first, second):
        if is_equal := compare(first, second):
            monkeypatch.undo()
            run_stylizer(style=other_style)
        return is_equal

    monkeypatch.setattr(torch, "equal", compare_and_interleave)
    result = run_stylizer(style=style)
    assert torch.equal is compare
    assert torch.equal(result, expected)


def test_load_image_placeholder_mask_equals_no_mask(run_stylizer):
    assert torch.equal(run_stylizer(mask=torch.zeros(1, 64, 64), invert_mask=True), run_stylizer())


def test_load_image_placeholder_pattern_mask_equals_no_pattern_mask(run_painterly):
    assert torch.equal(run_painterly(pattern_mask=torch.zeros(1, 64, 64)), run_painterly())


def test_empty_mask_returns_the_content_with_a_notice(run_stylizer, content_image):
    notices = []
    assert torch.equal(run_stylizer(mask=torch.zeros(1, 1), notify=notices.append), content_image)
    assert "mask selects nothing" in notices[0]


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"content": torch.full((1, 8, 8, 3), torch.nan)}, "content .* NaN"),
        ({"style": torch.full((1, 8, 8, 3), torch.inf)}, "style .* NaN"),
        ({"mask": torch.full((8, 8), torch.nan)}, "mask .* NaN"),
        ({"content": torch.zeros(1, 3, 8, 8)}, r"content is .*\[1, 3, 8, 8\]"),
        ({"style": torch.zeros(1, 8, 8, 3, dtype=torch.uint8)}, "style is a torch.uint8"),
        ({"style": torch.zeros(1, 8, 8, 4)}, "style is .* transparent"),
        (
            {"content": make_noise(2, 8, 8, 3), "style": make_noise(3, 8, 8, 3)},
            "content has 2 and style has 3",
        ),
        ({"strength": -1}, "strength is -1"),
        ({"repeat": "diagonal"}, "repeat is 'diagonal'"),
        ({"model": "litestylefusion"}, "model is a str"),
    ],
)
def test_invalid_input_error_names_the_input(run_stylizer, inputs, message):
    with pytest.raises(InputError, match=message):
        run_stylizer(**inputs)


@pytest.mark.parametrize(
    ("stylizer", "name", "value"),
    [
        ("run_painterly", "stroke_scale", float("nan")),
        ("run_painterly", "seed", 0.5),
        ("run_photo", "threshold", 80),
        ("run_photo", "keep_brightness", -0.1),
    ],
)
def test_invalid_setting_error_names_the_setting(request, stylizer, name, value):
    with pytest.raises(InputError, match=f"{name} is {value}"):
        request.getfixturevalue(stylizer)(**{name: value})


def test_wrong_model_kind_error_names_the_expected_file(
    run_painterly, run_photo, model, photo_model
):
    with pytest.raises(InputError, match=r"Choose litestylefusion\.safetensors"):
        run_painterly(model=photo_model)
    with pytest.raises(InputError, match=r"Choose cta\.safetensors"):
        run_photo(model=model)


def test_progress_is_monotonic_and_its_callback_can_interrupt(run_stylizer, content_image):
    reports = []
    expected = run_stylizer(content=content_image.expand(4, -1, -1, -1), progress=reports.append)
    assert reports == sorted(reports)
    assert reports[-1] == 1
    assert len(set(reports)) > 4

    def raise_interrupt(fraction):
        if fraction > 0:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_stylizer(progress=raise_interrupt)
    assert torch.equal(run_stylizer(), expected[:1])
