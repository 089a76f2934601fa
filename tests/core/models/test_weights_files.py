import shutil
from pathlib import Path

import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from styleloom import WeightsError, load_model
from styleloom.core.cta.config import CtaConfig
from styleloom.core.cta.network import Cta
from styleloom.core.files.tensor_file import read_tensors
from styleloom.core.lite.config import LiteConfig
from styleloom.core.lite.network import LiteStyleFusion
from styleloom.core.models.specs import MODEL_SPECS
from styleloom.core.models.weights import SHIPPED_WEIGHTS, load_network, save_network


def read_shipped_metadata(kind="litestylefusion"):
    with safe_open(SHIPPED_WEIGHTS[kind], "pt") as file:
        return file.metadata()


@pytest.mark.parametrize("kind", ["litestylefusion", "cta"])
def test_shipped_file_is_small_and_has_metadata(kind):
    metadata = read_shipped_metadata(kind)
    assert SHIPPED_WEIGHTS[kind].stat().st_size <= 16 * 2**20
    assert (metadata["kind"], metadata["format_version"]) == (
        kind,
        str(max(x.format_version for x in MODEL_SPECS if x.kind == kind)),
    )
    assert len(metadata["checksum"]) == 64


@pytest.mark.parametrize(
    ("network_class", "config"),
    [
        (LiteStyleFusion, LiteConfig(coarse_channels=8, fine_channels=16)),
        (Cta, CtaConfig(head_channels=16, embedding_channels=8)),
    ],
)
def test_custom_config_survives_a_round_trip(tmp_path, network_class, config):
    network = network_class(config).half().float()
    save_network(network, tmp_path / "custom.safetensors", {})
    loaded = load_network(tmp_path / "custom.safetensors")
    assert loaded.config == network.config
    torch.testing.assert_close(loaded.state_dict(), network.state_dict(), atol=0, rtol=0)


def create_modified_writer(**changes):
    """Return a function that saves changed metadata, without the checksum that would reject it."""
    metadata = read_shipped_metadata() | changes
    del metadata["checksum"]
    return lambda path: save_file(load_file(SHIPPED_WEIGHTS["litestylefusion"]), path, metadata)


def test_every_sampled_bit_flip_is_detected(tmp_path):
    original = SHIPPED_WEIGHTS["cta"].read_bytes()
    data_offset = 8 + int.from_bytes(original[:8], "little")
    # A digit of the config, of the training record and of the checksum; then header and data.
    offsets = [
        original.index(key) + len(key) for key in (b'channels\\": ', b'done\\": ', b'sum":"')
    ]
    offsets += [0, data_offset // 2, *range(data_offset, len(original), 200_003), len(original) - 1]
    for offset in offsets:
        damaged = bytearray(original)
        damaged[offset] ^= 1
        (tmp_path / "damaged.safetensors").write_bytes(damaged)
        with pytest.raises(WeightsError, match=r"damaged\.safetensors"):
            load_model(tmp_path / "damaged.safetensors")


@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="requires /proc/self/maps")
def test_loaded_tensors_do_not_keep_the_file_mapped(tmp_path):
    path = Path(shutil.copy(SHIPPED_WEIGHTS["cta"], tmp_path))
    tensors, _ = read_tensors(path, ("cta",), "")
    assert tensors
    assert str(path) not in Path("/proc/self/maps").read_text()


@pytest.mark.parametrize(
    ("write_file", "remedy"),
    [
        (lambda path: None, "Choose litestylefusion"),
        (
            lambda path: path.write_bytes(
                SHIPPED_WEIGHTS["litestylefusion"].read_bytes()[:100_000]
            ),
            "Choose litestylefusion",
        ),
        (lambda path: torch.save({"a": torch.ones(1)}, path), "Choose litestylefusion"),
        (lambda path: save_file({"a": torch.ones(1)}, path), "Choose litestylefusion"),
        (create_modified_writer(format_version="3"), "Update StyleLoom"),
        (
            create_modified_writer(config='{"coarse_channels": 1000000000}'),
            "Choose litestylefusion",
        ),
        (create_modified_writer(config='{"middle_channels": 0}'), "Choose litestylefusion"),
        (create_modified_writer(config='{"fine_channels": 8}'), "Choose litestylefusion"),
    ],
    ids=["missing", "truncated", "pickled", "foreign", "newer", "huge", "zero", "mismatched"],
)
def test_invalid_file_error_names_the_file_and_remedy(tmp_path, write_file, remedy):
    write_file(tmp_path / "bad.safetensors")
    with pytest.raises(WeightsError, match=rf"bad\.safetensors.*{remedy}"):
        load_model(tmp_path / "bad.safetensors")
