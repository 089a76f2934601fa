"""Training on a directory of content images and a directory of style images."""
