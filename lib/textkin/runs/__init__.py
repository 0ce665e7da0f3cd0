"""A run's folder: its manifest, its files, its cache of stages, and earlier formats."""
