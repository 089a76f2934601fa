"""Training of the face head, which tells the stylizer where to preserve the content."""
