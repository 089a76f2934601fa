"""CTA: photo-realistic transfer by compositional attention."""
