"""Selection of the floating-point dtype for each device."""

import torch


def select_fastest_dtype(device: torch.device) -> torch.dtype:
    """Return bfloat16 if `device` supports it natively. Emulated, it is slower than float32."""
    # ROCm devices also have type "cuda", but their capability numbers are not comparable.
    if device.type == "cuda" and not torch.version.hip:
        major, _ = torch.cuda.get_device_capability(device)
        return torch.bfloat16 if major >= 8 else torch.float32
    if device.type == "cpu" and getattr(torch.cpu, "_is_avx512_bf16_supported", bool)():
        return torch.bfloat16
    return torch.float32


def disable_autocast(tensor: torch.Tensor) -> torch.autocast:
    """Suspend mixed precision on the device of `tensor`, for colors and statistics."""
    return torch.autocast("cuda" if tensor.is_cuda else "cpu", enabled=False)
