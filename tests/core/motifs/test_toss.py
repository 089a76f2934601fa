import cv2
import numpy as np
import pytest
import torch
from scipy.spatial import KDTree

from styleloom import InputError, tile_pattern, toss
from styleloom.core.image.repeat import LAYOUTS

SIDE = 192
COLORS = torch.tensor([[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [0, 1, 1], [1, 0, 1.0]])
Y, X = torch.meshgrid(torch.arange(48) - 23.5, torch.arange(48) - 23.5, indexing="ij")
DISK = 23 - torch.hypot(X, Y)
BAR = torch.minimum(24 - Y.abs(), 3 - X.abs())
TRIANGLE = torch.minimum(24 - Y, (Y + 24) / 4 - X.abs())  # Points up.


def make_motifs(*depths):
    """Return a motif of its own color for each signed distance map."""
    alpha = (torch.stack(depths) + 0.5).clamp(0, 1)[..., None]
    return torch.cat([COLORS[: len(depths), None, None].expand(-1, 48, 48, 3), alpha], 3)


def toss_tile(motifs, **settings):
    defaults = {"width": SIDE, "height": SIDE, "min_size": 0.16, "max_size": 0.16, "ground": ""}
    return toss(motifs, **defaults | settings)


def render_pattern(tile, repeat="straight"):
    return tile_pattern(tile, repeat=repeat).pattern[0].numpy()


def find_components(pattern):
    """Return the [N,2] pixel indices of each shape that the pattern's border does not cut."""
    count, labels = cv2.connectedComponents((pattern[..., 3] > 0.5).astype(np.uint8))
    cut = set(np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]]))
    points = np.argwhere(labels)
    point_labels = labels[labels > 0]
    return [points[point_labels == label] for label in set(range(1, count)) - cut]


@pytest.mark.parametrize("repeat", LAYOUTS)
def test_every_layout_has_whole_separate_motifs_without_holes_or_tracks(repeat):
    tile = toss_tile(make_motifs(*[DISK] * 5), repeat=repeat, width=199, height=193, density=0.45)
    pattern = render_pattern(tile, repeat)
    diameter = 0.16 * 193
    areas = [len(points) for points in find_components(pattern)]
    assert areas == pytest.approx([np.pi * diameter**2 / 4] * len(areas), rel=0.05)
    is_covered = pattern[..., 3] > 0.5
    assert is_covered.mean() == pytest.approx(0.45, abs=0.03)
    clearance = cv2.distanceTransform((~is_covered).astype(np.uint8), cv2.DIST_L2, 5)
    assert clearance[40:-40, 40:-40].max() < 0.8 * diameter
    for axis in (0, 1):
        if pattern.shape[1 - axis] > 199:
            assert is_covered.mean(axis).min() > 0.1


def test_thin_motifs_pack_by_outline_and_keep_the_spacing():
    tile = toss_tile(
        make_motifs(*[BAR] * 4), density=1.0, min_size=0.25, max_size=0.25, spacing=0.02
    )
    components = find_components(render_pattern(tile))
    assert tile[..., 3].mean() > 0.25  # Their bounding circles would cover at most 0.15.
    assert max(map(len, components)) < 1.05 * 48 * 6
    points = np.concatenate(components)
    labels = np.repeat(np.arange(len(components)), list(map(len, components)))
    first, second = labels[KDTree(points).query_pairs(0.02 * SIDE, output_type="ndarray")].T
    assert (first == second).all()


def test_negative_spacing_allows_overlap():
    tile = toss_tile(make_motifs(DISK, DISK), density=1.0, spacing=-0.06)
    assert tile[..., 3].mean() > 0.85


@pytest.mark.parametrize("seed", range(3))
def test_nearest_neighbors_are_unlike_and_motifs_are_used_equally(seed):
    tile = toss_tile(make_motifs(*[DISK] * 6), seed=seed, min_size=0.12, max_size=0.12)
    pattern = render_pattern(tile)
    centers = np.array([points.mean(0) for points in find_components(pattern)])
    kinds = pattern[*centers.round().astype(int).T, :3].round() @ [1, 2, 4]
    is_central = (centers // SIDE == 1).all(1)
    neighbors = KDTree(centers).query(centers[is_central], 5)[1][:, 1:]
    assert (kinds[neighbors] != kinds[is_central, None]).all()
    assert np.ptp(np.bincount(kinds[is_central].astype(int))[1:]) <= 1


@pytest.mark.parametrize(
    ("direction", "expected_fractions"),
    [("one-way", (1, 0)), ("two-way", (0.5, 0.5)), ("all-over", (0.1, 0.1))],
)
def test_direction_sets_the_fractions_that_point_up_and_down(direction, expected_fractions):
    tile = toss_tile(make_motifs(TRIANGLE), direction=direction, max_turn=10.0, density=0.25)
    angles = []
    for points in find_components(render_pattern(tile)):
        offsets = (points - points.mean(0)) @ [-1, 1j]
        angles.append(abs(np.angle(offsets[abs(offsets).argmax()], deg=True)))
    fractions = np.mean(np.less(angles, 15)), np.mean(np.greater(angles, 165))
    assert fractions == pytest.approx(expected_fractions, abs=0.1)


def test_fillers_keep_their_relative_size_and_shrink_the_gaps():
    motifs = make_motifs(DISK, DISK, DISK - 17)
    mean_gaps = []
    for batch in (motifs[:2], motifs):
        pattern = render_pattern(toss_tile(batch, min_size=0.24, max_size=0.24))
        is_free = (pattern[..., 3] < 0.5).astype(np.uint8)
        mean_gaps.append(cv2.distanceTransform(is_free, cv2.DIST_L2, 5).mean())
    areas = sorted(map(len, find_components(pattern)))
    assert np.median(areas) == pytest.approx(np.pi * 6**2, rel=0.1)
    assert mean_gaps[1] < 0.9 * mean_gaps[0]


def test_seed_decides_the_tile_and_hidden_colors_do_not():
    motifs = make_motifs(DISK, BAR)
    first = toss_tile(motifs, ground="Navy #102040")
    cleared = motifs * (motifs[..., 3:] > 0)
    assert torch.equal(first, toss_tile(list(cleared.split(1)), ground="#102040"))
    assert not torch.equal(first, toss_tile(motifs, ground="#102040", seed=1))
    assert (first[0].flatten(0, 1).mode(0).values * 255).round().tolist() == [16, 32, 64]


def test_notices_report_unreached_density_enlargement_and_missing_alpha():
    notices, fractions = [], []
    toss_tile(
        torch.zeros(1, 8, 8, 1), density=1.0, notify=notices.append, progress=fractions.append
    )
    for expected in ("decrease spacing", "enlarged 3.8 times", "Use Cut Out"):
        assert expected in "\n".join(notices)
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1


@pytest.mark.parametrize(
    ("motifs", "settings", "message"),
    [
        (torch.zeros(2, 8, 8, 4), {}, "motifs is empty or fully transparent"),
        ([], {}, "motifs is empty"),
        (make_motifs(DISK) * torch.nan, {}, "motifs holds NaN"),
        (make_motifs(DISK), {"min_size": 0.5}, "min_size is 0.5, above max_size"),
        (make_motifs(DISK), {"min_size": 1.0, "max_size": 1.0}, "No motif fits"),
        (make_motifs(DISK), {"min_size": 0.005, "max_size": 0.005, "spacing": 0.0}, "3000 motifs"),
        (make_motifs(DISK), {"ground": "#fff, #000"}, "ground is"),
        (make_motifs(DISK), {"repeat": "none"}, "repeat is 'none'"),
    ],
)
def test_invalid_input_is_named(motifs, settings, message):
    with pytest.raises(InputError, match=message):
        toss_tile(motifs, **settings)
