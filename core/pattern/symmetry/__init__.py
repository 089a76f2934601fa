"""The 17 wallpaper groups. All operations run on the CPU."""
