import pytest
import torch
from images import apply_jpeg_compression, load_sample, make_noise

from styleloom import InputError, cut_out

PAPER = (0.96, 0.94, 0.88)
COLORS = torch.tensor([[0.8, 0.1, 0.15], [0.93, 0.75, 0.8], [0.1, 0.3, 0.7]])
CENTERS = [(40, 45), (110, 40), (70, 115)]  # (x, y), in reading order.
Y, X = torch.meshgrid(torch.arange(160.0), torch.arange(160.0), indexing="ij")


def make_ring(center, softness=1.5, radius=24, hole_radius=9):
    distance = torch.hypot(X - center[0], Y - center[1])
    depth = torch.minimum(radius - distance, distance - hole_radius)
    return (depth / softness + 0.5).clamp(0, 1)[..., None]


def make_sheet(ground=PAPER, softness=1.5, grain=0.0, shading=0.0):
    sheet = torch.tensor(ground) * (1 - shading * X / 160)[..., None]
    sheet = sheet + grain * (make_noise(160, 160, 1) - 0.5)
    for center, color in zip(CENTERS, COLORS, strict=True):
        sheet = sheet.lerp(color, make_ring(center, softness))
    return sheet[None]


def check_rings(motifs, softness=1.5, tolerance=0.035):
    """Check each motif's area and hole, and that it has no fringe on a black ground."""
    assert motifs.shape[::3] == (3, 4)
    alpha = motifs[..., 3:]
    expected_area = float(make_ring(CENTERS[0], softness).sum())
    assert alpha.sum((1, 2, 3)).tolist() == pytest.approx([expected_area] * 3, rel=0.04)
    assert not alpha[:, motifs.shape[1] // 2, motifs.shape[2] // 2].any()
    assert ((alpha > 0.1) & (alpha < 0.9)).sum() > 300 * softness
    assert ((motifs[..., :3] - COLORS[:, None, None]) * alpha).abs().max() < tolerance


@pytest.mark.parametrize(
    "settings",
    [
        {"ground": (1.0, 1.0, 1.0)},
        {"ground": (0.04, 0.04, 0.06)},
        {"grain": 0.05, "shading": 0.12},
        {"softness": 6},
    ],
    ids=["white", "black", "uneven_paper", "soft_edges"],
)
def test_motifs_have_soft_edges_holes_and_no_fringe(settings):
    check_rings(cut_out(make_sheet(**settings)), settings.get("softness", 1.5))


def test_jpeg_ringing_adds_no_motif_or_area():
    check_rings(cut_out(apply_jpeg_compression(make_sheet(), 85)), tolerance=0.25)


def test_dust_and_scanner_border_are_ignored():
    sheet = make_sheet()
    sheet[0, 120, 130] = sheet[0, 115, 99] = 0  # Far from any motif, and within the gap of one.
    sheet[0, (3 + Y / 40 > X) | (Y > 154)] = 0.1
    check_rings(cut_out(sheet, min_size=0.07, gap=0.04))


def test_narrow_gap_shows_no_ground():
    sheet = torch.ones(1, 64, 64, 3)
    sheet[:, 10:54, 10:54] = 0.2
    sheet[:, 10:40, 31] = 0.85
    (motif,) = cut_out(sheet)
    assert (motif[..., :3] * motif[..., 3:]).max() < 0.25


def test_gap_joins_nearby_marks():
    assert len(cut_out(make_sheet(), gap=0.145)) == 2


def test_fill_holes_keeps_enclosed_ground():
    motifs = cut_out(make_sheet(), fill_holes=True)
    center = motifs[0, motifs.shape[1] // 2, motifs.shape[2] // 2]
    assert center.tolist() == pytest.approx([*PAPER, 1], abs=1e-6)


def test_motif_inside_another_is_separate():
    alpha = make_ring((80, 80), 1, 70, 55) + make_ring((80, 80), 1, 20, -1)
    outer, inner = cut_out((1 - alpha)[None], fill_holes=True)[..., 3].sum((1, 2)).tolist()
    assert [outer, inner] == pytest.approx([torch.pi * (70**2 - 55**2), torch.pi * 400], rel=0.02)


@pytest.mark.parametrize("invert_mask", [False, True])
def test_mask_overrides_detection_and_its_fringe_is_removed(invert_mask):
    mask = make_ring(CENTERS[0], 0.01, 25, 8)[..., 0]
    (motif,) = cut_out(
        make_sheet(), mask=1 - mask if invert_mask else mask, invert_mask=invert_mask
    )
    assert motif[..., 3].sum() == pytest.approx(float(mask.sum()))
    assert ((motif[..., :3] - COLORS[0]) * motif[..., 3:]).abs().max() < 0.05


def test_batches_of_sheets_and_of_masks_are_concatenated():
    masks = torch.stack([make_ring(center)[..., 0] for center in CENTERS])
    check_rings(cut_out(make_sheet(), mask=masks))
    assert len(cut_out(make_sheet().expand(2, -1, -1, -1), mask=torch.zeros(1, 64, 64))) == 6


def test_transparent_sheet_keeps_its_alpha_and_is_not_mutated():
    sheet = torch.cat([make_noise(1, 160, 160, 3), sum(map(make_ring, CENTERS))[None]], 3)
    before = sheet.clone()
    assert cut_out(sheet)[..., 3].sum() == pytest.approx(float(sheet[..., 3].sum()), rel=1e-3)
    assert torch.equal(sheet, before)


@pytest.mark.parametrize(
    ("image", "settings", "message"),
    [
        (torch.ones(1, 1, 1, 3), {}, "image has no motif"),
        (torch.zeros(1, 30, 7, 4), {}, "image has no motif"),
        (make_noise(1, 40, 40, 3), {}, "no plain or paper ground"),
        (load_sample("content_lake", (96, 128)), {}, "no plain or paper ground"),
        (make_sheet(), {"mask": torch.zeros(8, 8)}, "mask selects no motif"),
        (make_sheet() * torch.nan, {}, "image holds NaN"),
        (make_sheet(), {"tolerance": 0}, "tolerance is 0"),
    ],
)
def test_invalid_input_is_named(image, settings, message):
    with pytest.raises(InputError, match=message):
        cut_out(image, **settings)


def test_progress_increases_to_one():
    fractions = []
    cut_out(make_sheet(), progress=fractions.append)
    assert fractions == sorted(fractions)
    assert fractions[0] < fractions[-1] == 1
