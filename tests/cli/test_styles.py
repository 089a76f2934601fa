from argparse import Namespace

import pytest
from images import compute_mae, make_disk, make_noise

from styleloom import InputError, write_image
from styleloom.cli.styles import list_style_paths, read_styles


def test_files_of_different_shapes_pool_without_distortion(tmp_path):
    write_image(make_disk(32).repeat(1, 1, 2, 1), tmp_path / "a_wide.png")
    write_image(make_disk(64).repeat(1, 3, 1, 1), tmp_path / "b_tall.png")
    write_image(make_noise(1, 20, 21, 4), tmp_path / "c_transparent.png")
    styles = read_styles(
        list_style_paths(Namespace(style=tmp_path, add_style=[], style_batch="pooled"))
    )
    assert styles.shape == (6, 64, 64, 4)
    assert all(compute_mae(x[..., :3], make_disk(64)) < 0.03 for x in styles[:5])
    assert styles[:5, ..., 3].min() > 0.999 > styles[5, ..., 3].mean()


def test_several_style_files_require_pooling(tmp_path):
    options = Namespace(style=tmp_path / "a", add_style=[tmp_path / "b"], style_batch="paired")
    with pytest.raises(InputError, match="--style-batch pooled"):
        list_style_paths(options)
