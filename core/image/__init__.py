"""Tensor images: validation, alpha, filters, resampling, repeats and lazy windows."""
