"""Models with random weights, for testing a template's links but not its image quality."""

import shutil
import subprocess
import sys
from pathlib import Path

import torch
from safetensors.torch import save_file

CHECKPOINT_NAME = "v1-5-pruned-emaonly-fp16.safetensors"
UPSCALER_NAME = "RealESRGAN_x4plus.safetensors"


def write_stub_models(models_directory):
    """Populate a host's models directory.

    The checkpoint is an empty file, which passes prompt validation. Tests that load it
    call `write_stub_checkpoint`, which takes several seconds.
    """
    from images import ROOT

    for name in ("checkpoints", "upscale_models", "styleloom"):
        (models_directory / name).mkdir(parents=True)
    (models_directory / "checkpoints" / CHECKPOINT_NAME).touch()
    _write_upscaler(models_directory / "upscale_models" / UPSCALER_NAME)
    weights_directory = models_directory / "styleloom"
    shutil.copy(
        ROOT / "weights/litestylefusion.safetensors", weights_directory / "custom.safetensors"
    )
    (weights_directory / "broken.safetensors").write_bytes(b"broken")
    (weights_directory / "notes.txt").write_bytes(b"not weights")


def write_stub_checkpoint(models_directory):
    """Run this file in the host's directory, where it can import the host's network classes."""
    from comfy_host import get_host_directory

    path = models_directory / "checkpoints" / CHECKPOINT_NAME
    subprocess.run([sys.executable, __file__, path], cwd=get_host_directory(), check=True)


def _write_upscaler(path):
    from spandrel.architectures.ESRGAN import ESRGAN

    torch.manual_seed(0)
    weights = ESRGAN(num_filters=8, num_blocks=1, scale=4).state_dict()
    # The default initialization outputs flat gray; with this gain, the output depends on the input.
    weights = {name: tensor * (1.7 if tensor.ndim == 4 else 0) for name, tensor in weights.items()}
    weights[next(reversed(weights))] += 0.5
    save_file(weights, path)


def _write_checkpoint(path):
    """Write a checkpoint with Stable Diffusion 1.5's keys and a single-level UNet."""
    sys.path.insert(0, str(Path.cwd()))
    from comfy.cli_args import args

    args.cpu = True
    from comfy.ldm.models.autoencoder import AutoencoderKL
    from comfy.ldm.modules.diffusionmodules.openaimodel import UNetModel
    from comfy.sd1_clip import SDClipModel

    unet = UNetModel(
        image_size=32,
        in_channels=4,
        model_channels=320,
        out_channels=4,
        num_res_blocks=[1],
        channel_mult=[1],
        num_heads=8,
        use_spatial_transformer=True,
        transformer_depth=[1],
        transformer_depth_middle=1,
        transformer_depth_output=[1, 1],
        context_dim=768,
        legacy=False,
    )
    config = {"double_z": True, "z_channels": 4, "resolution": 256, "in_channels": 3, "out_ch": 3}
    config |= {"ch": 128, "ch_mult": [1, 2, 4, 4], "num_res_blocks": 2, "attn_resolutions": []}
    modules = {
        "model.diffusion_model": unet,
        "first_stage_model": AutoencoderKL(ddconfig=config, embed_dim=4),
        "cond_stage_model": SDClipModel(),
    }
    torch.manual_seed(0)
    weights = {
        f"{prefix}.{name}": _create_random_weight(name, tensor.shape)
        for prefix, module in modules.items()
        for name, tensor in module.state_dict().items()
    }
    save_file(weights, path)


def _create_random_weight(name, shape):
    if len(shape) < 2:
        return torch.full(shape, float(name.endswith("weight")), dtype=torch.half)
    return (torch.randn(shape) / shape[1:].numel() ** 0.5).half()


if __name__ == "__main__":
    _write_checkpoint(Path(sys.argv[1]))
