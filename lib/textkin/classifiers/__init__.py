"""Learning labels from vectors: one file for each classifier, and what chooses and calibrates them."""
