"""Reduce and recolor images with a few spot-color inks. All operations run on the CPU."""
