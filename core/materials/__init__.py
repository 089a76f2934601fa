"""Game textures: even lighting, material maps and sprite sheets. All run on the CPU."""
