"""Writing results as files that people open."""
