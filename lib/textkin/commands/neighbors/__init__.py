"""The `neighbors` command."""
