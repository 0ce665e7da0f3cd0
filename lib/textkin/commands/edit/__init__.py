"""Merging, splitting, renaming and dropping the topics of a run."""
