"""Training of the contour head, which predicts learned outlines."""
