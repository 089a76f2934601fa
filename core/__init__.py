"""Image processing, networks and file I/O. This package never imports ComfyUI."""
