"""The `concepts` command."""
