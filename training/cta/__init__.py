"""Training of the CTA network."""
