"""The `fine` quality: gradient descent on the painterly result, toward the style's features."""
