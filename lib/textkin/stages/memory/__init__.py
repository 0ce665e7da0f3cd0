"""Keeping a job within `--memory`."""
