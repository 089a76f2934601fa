from functools import partial

import numpy as np
import pytest
import torch
from images import (
    apply_jpeg_compression,
    compute_gradient_energy,
    compute_mae,
    load_sample,
    make_disk,
)
from PIL import Image, ImageDraw, ImageFont
from tiles import has_invisible_seams, make_wave_tile

from styleloom import InputError, stylize, stylize_photo

pytestmark = pytest.mark.slow


def add_sensor_noise(frames):
    noise = torch.randn(frames.shape, generator=torch.Generator().manual_seed(0))
    return (frames + 0.008 * noise).clamp(0, 1)


def make_pan_clip(frame_count, step=3):
    scene = load_sample("content_castle", (300, 400))
    return torch.cat(
        [scene[:, 50:242, step * index : step * index + 256] for index in range(frame_count)]
    )


def draw_variants(background, draw_variant, values):
    """Return a batch with `draw_variant(canvas, value)` on a common background."""
    if background == "border":
        base = Image.new("RGB", (160, 128), "#F0EBDC")
        for inset in (5, 13):
            ImageDraw.Draw(base).rectangle((inset, inset, 159 - inset, 127 - inset), None, 0, 3)
    else:
        base = Image.fromarray((load_sample(background, (128, 160))[0] * 255).byte().numpy())
    images = [base.copy() for _ in values]
    for image, value in zip(images, values, strict=True):
        draw_variant(ImageDraw.Draw(image), value)
    return torch.from_numpy(np.stack(images)) / 255


def draw_polygon(canvas, side_count):
    canvas.regular_polygon((80, 64, 24), side_count, fill=f"hsl({70 * side_count}, 70%, 40%)")


def draw_text(canvas, text):
    canvas.text((80, 64), text, "#14141E", ImageFont.load_default(20), "mm")


def draw_circle(canvas, color="#C81E28", x=80, radius=14):
    canvas.ellipse((x - radius, 64 - radius, x + radius, 64 + radius), color)


@pytest.fixture
def run_painterly(model, style_image):
    return partial(stylize, style=style_image, model=model, stroke_scale=4)


def compute_flicker(frames):
    return compute_mae(frames[1:], frames[:-1])


@pytest.mark.parametrize("video", ["steady", "follow-motion"])
def test_static_shot_does_not_flicker(run_stylizer, video):
    frames = add_sensor_noise(
        load_sample("content_butterfly_motif", (256, 256)).expand(4, -1, -1, -1)
    )
    result = run_stylizer(frames, video=video)
    assert compute_flicker(result) <= 1.5 * compute_flicker(frames)
    assert torch.equal(result[:1], run_stylizer(frames[:1]))


def test_steady_restylizes_only_changed_areas(model, style_image, content_image):
    frames = content_image.repeat(3, 1, 1, 1)
    for index, frame in enumerate(frames):
        frame[100:140, 20 + 30 * index :][:, :40] = 1
    steady, independent = (
        stylize(add_sensor_noise(frames), style_image, model, video=x, stroke_scale=2)
        for x in ("steady", "off")
    )
    assert compute_mae(steady[2, 100:140, 90:120], independent[2, 100:140, 90:120]) < 1 / 255
    assert compute_flicker(steady[:, :, 140:]) < compute_flicker(independent[:, :, 140:]) / 2


def test_follow_motion_warps_strokes_without_blurring(model, style_image):
    frames = add_sensor_noise(make_pan_clip(10))
    tracked, independent = (
        stylize(frames, style_image, model, video=x, stroke_scale=2)
        for x in ("follow-motion", "off")
    )
    tracked_error, independent_error = (
        compute_mae(x[1:, :, :-3], x[:-1, :, 3:]) for x in (tracked, independent)
    )
    assert tracked_error < independent_error / 3
    assert compute_gradient_energy(tracked[-1:]) > 0.85 * compute_gradient_energy(independent[-1:])


@pytest.mark.parametrize("video", ["steady", "follow-motion"])
def test_frames_after_a_cut_equal_their_unbatched_results(run_fast_stylizer, video):
    motif = load_sample("content_butterfly_motif", (192, 256))
    ring = motif[:, :1, :1].repeat(1, 192, 256, 1)
    ring[:, 60:124, 90:154] *= (make_disk(64) > 0.5).float()
    images = torch.cat([make_pan_clip(2), load_sample("content_lake", (192, 256)), motif, ring])
    results = run_fast_stylizer(images, video=video)
    for index in (2, 3, 4):
        assert torch.equal(results[index, None], run_fast_stylizer(images[index, None]))


def test_video_respects_a_moving_mask_and_a_repeat(run_stylizer, content_image):
    frames, masks = add_sensor_noise(content_image.expand(2, -1, -1, -1)), torch.ones(2, 192, 256)
    masks[0, :, :100] = masks[1, :, :90] = 0
    result = run_stylizer(frames, mask=masks)
    assert torch.equal(result[1, :, :90], frames[1, :, :90])
    assert compute_mae(result[1, :, 91:99], frames[1, :, 91:99]) > 0.05
    tiles = make_wave_tile((200, 230), "straight").repeat(2, 1, 1, 1)
    tiles[1, 90:110, 100:120] = 0
    assert has_invisible_seams(run_stylizer(tiles, repeat="straight")[1:], "straight")
    with pytest.raises(InputError, match="would break a repeat"):
        run_stylizer(tiles, repeat="straight", video="follow-motion")


@pytest.mark.parametrize(("level", "gain"), [(0, 0.08), (0.85, 0.15)])
def test_cut_between_low_contrast_images_is_detected(run_fast_stylizer, content_image, level, gain):
    images = level + gain * torch.cat([content_image, load_sample("content_lake", (192, 256))])
    assert torch.equal(run_fast_stylizer(images)[1:], run_fast_stylizer(images[1:]))


def test_dim_static_shot_does_not_flicker(run_stylizer, content_image):
    frames = add_sensor_noise(0.05 + 0.2 * content_image.expand(3, -1, -1, -1))
    assert compute_flicker(run_stylizer(frames)) <= 1.5 * compute_flicker(frames)


def test_content_and_mask_fades_leave_no_ghosting(photo_model, style_image, content_image):
    run_photo = partial(stylize_photo, style=style_image, model=photo_model)
    fade = content_image * torch.linspace(0, 1, 20)[:, None, None, None]
    assert compute_mae(run_photo(fade)[-1:], run_photo(content_image)) < 2 / 255
    frames, masks = content_image.expand(3, -1, -1, -1), torch.tensor([0, 0.02, 0.04]).view(3, 1, 1)
    assert torch.equal(run_photo(frames, mask=masks), run_photo(frames, mask=masks, video="off"))


@pytest.mark.parametrize("background", ["border", "content_lake"])
@pytest.mark.parametrize(
    ("draw_variant", "values"),
    [
        (draw_polygon, [3, 4, 6, 5]),
        (draw_text, ["No. 3", "No. 8", "Sale 9", "Sale 100"]),
        (draw_circle, ["#C81E28", "#145AA0", "#165CA3", "#206420"]),
    ],
)
def test_stills_with_a_common_background_equal_their_unbatched_results(
    run_painterly, background, draw_variant, values
):
    stills = draw_variants(background, draw_variant, values)
    for batch in (stills, torch.cat([apply_jpeg_compression(x, 85) for x in stills.split(1)])):
        assert torch.equal(run_painterly(batch), run_painterly(batch, video="off"))


def test_tints_and_noisy_stills_equal_their_unbatched_results(run_painterly, content_image):
    tints = content_image * torch.tensor([[1, 1, 1], [0.98, 1, 1], [0.98, 0.98, 1]]).view(
        3, 1, 1, 3
    )
    scans = add_sensor_noise(draw_variants("content_lake", draw_polygon, [3, 4, 6]))
    for batch in (tints, scans):
        assert torch.equal(run_painterly(batch), run_painterly(batch, video="off"))


@pytest.mark.parametrize("is_noisy", [False, True])
@pytest.mark.parametrize("step", [3, 30])
def test_background_of_a_moving_subject_is_steady(run_painterly, is_noisy, step):
    clip = draw_variants(
        "content_lake", lambda canvas, index: draw_circle(canvas, x=30 + step * index), range(4)
    )
    clip = add_sensor_noise(clip) if is_noisy else clip
    assert compute_flicker(run_painterly(clip)[:, :36]) <= compute_flicker(clip[:, :36]) + 1e-6


def test_follow_motion_stabilizes_disoccluded_background(run_painterly):
    clip = draw_variants(
        "content_lake", lambda canvas, index: draw_circle(canvas, x=20 + 20 * index), range(7)
    )
    clip = add_sensor_noise(clip)
    steady, independent = (
        run_painterly(clip, video=x)[4:, 52:76, 8:50] for x in ("follow-motion", "off")
    )
    assert compute_flicker(steady) < compute_flicker(independent) / 2


def test_noise_free_clip_of_a_deforming_subject_becomes_steady(run_painterly):
    clip = draw_variants(
        "border", lambda canvas, index: draw_circle(canvas, radius=12 + index), range(6)
    )
    assert compute_flicker(run_painterly(clip)[2:, :32]) < 1e-6


@pytest.mark.parametrize("video", ["steady", "follow-motion"])
@pytest.mark.parametrize("offsets", [{1: 1}, {3: -1}, {2: 0.08}, {2: 1, 3: 0.3}, {0: 1, 3: 1}])
def test_flash_frames_do_not_affect_other_frames(run_painterly, video, offsets):
    clip = add_sensor_noise(load_sample("content_lake", (96, 128)).expand(6, -1, -1, -1))
    other_indices = [index for index in range(6) if index not in offsets]
    for index, offset in offsets.items():
        clip[index] = (clip[index] + offset).clamp(0, 1)
    expected = run_painterly(clip[other_indices], video=video)
    assert torch.equal(run_painterly(clip, video=video)[other_indices], expected)


def test_steady_reuses_no_pixels_during_a_pan(run_painterly):
    clip = add_sensor_noise(make_pan_clip(5, step=2))
    assert torch.equal(run_painterly(clip)[-1:], run_painterly(clip[-1:]))


def test_follow_motion_does_not_streak_entering_content(model, style_image):
    scene = load_sample("content_castle", (144, 256))
    scene[:, :60] = torch.tensor([0.7, 0.8, 0.92])
    clip = torch.cat([scene[:, :, 2 * index : 2 * index + 192] for index in range(24)])
    run_painterly = partial(stylize, style=style_image, model=model, stroke_scale=3.5)

    def compute_anisotropy(result):
        sky = result[-1, :48, -44:]
        return float((sky[:, 4:] - sky[:, :-4]).abs().mean() / (sky[4:] - sky[:-4]).abs().mean())

    ratio = compute_anisotropy(run_painterly(clip, video="follow-motion")) / compute_anisotropy(
        run_painterly(clip[-1:])
    )
    assert 0.8 < ratio < 1.25


@pytest.mark.parametrize("has_occluder", [False, True])
def test_slow_fade_is_graded_frame_by_frame(photo_model, style_image, has_occluder):
    clip = (
        load_sample("content_castle", (72, 128)) * torch.linspace(1, 0.95, 10)[:, None, None, None]
    )
    for index, frame in enumerate(clip if has_occluder else ()):
        frame[:, 10 * index : 10 * index + 4] = 0.1
    run_photo = partial(stylize_photo, (clip * 255).round() / 255, style_image, photo_model)
    assert torch.equal(run_photo(), run_photo(video="off"))
