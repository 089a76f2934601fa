"""Large images: windowing, memory use, and sharpness at print resolution."""

import subprocess
import sys
from functools import partial
from unittest.mock import Mock

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from images import (
    ROOT,
    compute_gradient_energy,
    compute_mae,
    load_sample,
    make_noise,
    resize_bicubic,
)
from PIL import Image, ImageDraw, ImageFont
from tiles import has_invisible_seams, make_wave_tile

from styleloom import InputError, StyleLoomError, stylize, tile_pattern
from styleloom.core.base import memory
from styleloom.core.lite import cells
from styleloom.core.stylize import frames

pytestmark = pytest.mark.slow

requires_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads Linux memory statistics")


def run_in_subprocess(tmp_path, code):
    (tmp_path / "styleloom").symlink_to(ROOT)
    preamble = "import resource, psutil, torch, styleloom as s\nprocess = psutil.Process()\n"
    process = subprocess.run(
        [sys.executable, "-c", preamble + code], cwd=tmp_path, capture_output=True
    )
    assert process.returncode == 0, process.stderr.decode()
    return process.stdout.decode()


@requires_linux
@pytest.mark.parametrize(
    ("function", "kind", "size"),
    [("stylize", "litestylefusion", (8000, 12000)), ("stylize_photo", "cta", (1500, 30000))],
)
def test_working_memory_of_a_print_is_under_one_gibibyte(tmp_path, function, kind, size):
    code = f"""
model = s.load_model("{kind}")
lake = s.read_image("styleloom/samples/content_lake.jpg")[:, :500, :1000]
content, style = lake.repeat(1, {size[0] // 500}, {size[1] // 1000}, 1), 1 - lake.repeat(1, 8, 4, 1)
before = process.memory_info().rss
result = s.{function}(content, style, model)
assert result.shape == content.shape and (result[:, -9:] - content[:, -9:]).abs().mean() > 0.05
# Unlike ru_maxrss, VmHWM is not inherited from the test process.
peak_bytes = 1024 * int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
print(peak_bytes - before - result.nbytes)
"""
    assert int(run_in_subprocess(tmp_path, code)) < 2**30


@requires_linux
def test_address_space_limit_rejects_only_oversized_results(tmp_path):
    code = """
tile, model = torch.rand(1, 2048, 2048, 3), s.load_model("cta")
s.stylize_photo(tile, tile, model), s.tile_pattern(tile, columns=1, rows=1)
resource.setrlimit(resource.RLIMIT_AS, (process.memory_info().vms + 2**30, resource.RLIM_INFINITY))
for tile_count in (64, 6):
    try:
        s.tile_pattern(tile, columns=tile_count, rows=tile_count)
    except s.InputError as error:
        print(error)
print(s.stylize_photo(tile, 1 - tile, model).shape)
"""
    pixel_limit_error, memory_limit_error, shape = run_in_subprocess(tmp_path, code).splitlines()
    assert "131072x131072" in pixel_limit_error
    assert "limit is 536 million" in pixel_limit_error
    assert "1.8 GB" in memory_limit_error
    assert "2048, 2048" in shape


def test_oversized_batch_is_rejected_before_allocation(run_stylizer):
    with pytest.raises(InputError, match=r"100000 x 4096x4096 pixels.*limit"):
        run_stylizer(torch.zeros(1, 1, 1, 3).expand(100_000, 4096, 4096, 3))


@pytest.mark.parametrize(
    ("size", "repeat"), [((300, 420), "none"), ((1100, 900), "none"), ((1001, 777), "half-drop")]
)
def test_output_is_independent_of_window_size(monkeypatch, run_stylizer, size, repeat):
    content, mask = load_sample("content_castle", size), make_noise(7, 9)
    composite_layer_, output_windows = frames.composite_layer_, []

    def record_windows(result, frame, layer, windows, layer_count):
        windows = list(windows)
        output_windows.extend(windows)
        composite_layer_(result, frame, layer, windows, layer_count)

    def run_and_count_windows():
        """Count decoder calls too: `stylize` merges a small image's windows before it yields."""
        output_windows.clear()
        hook = Mock(return_value=None)
        network = run_stylizer.keywords["model"].network
        with getattr(network, "decoder", network).register_forward_hook(hook):
            result = run_stylizer(content, repeat=repeat, mask=mask)
        return result, max(len(output_windows), hook.call_count)

    monkeypatch.setattr(frames, "composite_layer_", record_windows)
    monkeypatch.setattr(memory, "MAX_WINDOW_PIXELS", 2000**2)
    expected, large_window_count = run_and_count_windows()
    free_bytes = 2 * 280**2 * memory.BYTES_PER_WINDOW_PIXEL
    monkeypatch.setattr(memory, "get_free_bytes", lambda _: free_bytes)
    result, small_window_count = run_and_count_windows()
    assert small_window_count >= 2 * large_window_count
    assert (result - expected).abs().max() < 1 / 255


def test_uncached_working_image_gives_a_similar_output(monkeypatch, model, style_image):
    content = load_sample("content_castle", (512, 700))
    run_painterly = partial(stylize, style=style_image, model=model)
    cached = run_painterly(content)
    monkeypatch.setattr(cells, "MAX_CACHED_PIXELS", 0)
    monkeypatch.setattr(cells, "BLOCK_SIDE_CELLS", 24)
    lazy = run_painterly(content)
    assert compute_mae(resize_bicubic(lazy, (16, 22)), resize_bicubic(cached, (16, 22))) < 0.02
    assert compute_gradient_energy(lazy) == pytest.approx(compute_gradient_energy(cached), rel=0.1)
    monkeypatch.setattr(cells, "BLOCK_SIDE_CELLS", 20)
    assert compute_mae(run_painterly(content), lazy) < 0.1 / 255
    assert has_invisible_seams(
        run_painterly(make_wave_tile((515, 531), "half-drop"), repeat="half-drop"), "half-drop"
    )


def test_out_of_memory_error_is_retried_with_smaller_windows(model, content_image, style_image):
    def raise_oom_above(max_pixels):
        def check_window_size(_, inputs):
            if inputs[0][0, 0].numel() > max_pixels:
                raise torch.OutOfMemoryError("CUDA out of memory")

        return model.network.decoder.register_forward_pre_hook(check_window_size)

    expected = stylize(content_image, style_image, model)
    with raise_oom_above(450**2):
        assert (stylize(content_image, style_image, model) - expected).abs().max() < 1 / 255
    with raise_oom_above(0), pytest.raises(StyleLoomError, match="smallest windows"):
        stylize(content_image, style_image, model)
    assert torch.equal(stylize(content_image, style_image, model), expected)


@requires_linux
def test_memory_does_not_grow_with_call_or_frame_count(tmp_path):
    code = """
import random
painterly_model, photo_model, rng = s.load_model(), s.load_model("cta"), random.Random(0)
def measure_memory_after(call_count):
    for index in range(call_count):
        content, style = (torch.rand(1, *rng.choices(range(40, 200), k=2), 3) for _ in "cs")
        if index % 2:
            s.stylize(content, style, painterly_model, stroke_scale=4.0, seed=index)
        else:
            s.stylize_photo(content, style, photo_model)
    return process.memory_info().rss
baseline = measure_memory_after(60)
print(measure_memory_after(140) - baseline)
before, frames = process.memory_info().rss, torch.rand(1, 256, 256, 3).expand(200, -1, -1, -1)
rss_samples = []
record_rss = lambda _: rss_samples.append(process.memory_info().rss)
s.stylize_photo(frames, frames[:1] / 2, photo_model, progress=record_rss)
print(max(rss_samples) - before - frames.nbytes)
"""
    assert max(map(int, run_in_subprocess(tmp_path, code).split())) < 100 * 2**20


@pytest.fixture(scope="module")
def poster():
    image = Image.new("RGB", (4096, 4096), "#F0E8D8")
    draw = ImageDraw.Draw(image)
    draw.rectangle((2051, 300, 3800, 1900), "#204080")
    draw.text((500, 1000), "Twelve pixel lettering 0123456789", "black", ImageFont.load_default(12))
    poster = torch.from_numpy(np.array(image))[None] / 255
    poster[:, 2048:] = load_sample("content_lake", (2048, 4096))
    return poster


@pytest.fixture(scope="module")
def large_style():
    return load_sample("style_van_gogh_starry_night", (683, 683)).repeat(1, 6, 6, 1)[
        :, :4096, :4096
    ]


@pytest.fixture(scope="module")
def poster_print(model, poster, large_style):
    return stylize(poster, large_style, model)


def test_preview_matches_the_downsampled_print(model, poster, large_style, poster_print):
    preview, other_seed = (
        resize_bicubic(
            stylize(resize_bicubic(poster, (1024, 1024)), large_style, model, seed=seed), (512, 512)
        )
        for seed in (0, 1)
    )
    small = resize_bicubic(poster_print, (512, 512))
    assert compute_mae(small, preview) < min(3 / 255, compute_mae(small, other_seed) / 4)


def test_print_has_the_finest_octave_of_the_style(poster_print, large_style):
    def compute_finest_octave_energy(image):
        pixels = image.permute(0, 3, 1, 2)
        coarser = F.interpolate(F.avg_pool2d(pixels, 2), scale_factor=2, mode="bilinear")
        return (pixels - coarser).square().mean()

    assert (
        compute_finest_octave_energy(poster_print) > compute_finest_octave_energy(large_style) / 2
    )


def test_print_preserves_sharp_edges_and_small_text(poster, poster_print):
    edge_profile = poster_print[0, 400:1800, 2043:2059].mean((0, 2))
    assert edge_profile[7] - edge_profile[8] > 0.8 * (edge_profile[0] - edge_profile[-1]) > 0.1
    result_text, content_text = (
        x[0, 1000:1015, 500:680].mean(2).flatten() for x in (poster_print, poster)
    )
    assert torch.stack([result_text, content_text]).corrcoef()[0, 1] > 0.85
    # The style darkens the background, so compare the contrast relative to the median.
    assert (
        result_text.std() / result_text.median() > 0.9 * content_text.std() / content_text.median()
    )
    assert result_text.std() > 0.5 * content_text.std()


def test_large_tile_is_seamless(model, large_style):
    tile = stylize(
        make_wave_tile((2049, 1800), "half-drop"), large_style, model, repeat="half-drop"
    )
    assert has_invisible_seams(tile, "half-drop")


def test_tiny_tile_fills_a_large_pattern():
    tile = make_noise(1, 2, 3, 3)
    pattern = tile_pattern(tile, repeat="half-drop", width=3000, height=2000, units="px").pattern
    assert torch.equal(pattern, torch.cat([tile, tile.flip(1)], 2).repeat(1, 1000, 500, 1))
