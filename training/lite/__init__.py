"""Training of the LiteStyleFusion network."""
