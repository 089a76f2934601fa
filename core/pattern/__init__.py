"""Create, resize and lay out seamless tiles. All operations run on the CPU."""
