"""Color spaces and color transfer."""
