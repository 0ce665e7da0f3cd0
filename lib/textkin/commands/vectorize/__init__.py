"""The `vectorize` command."""
