"""The `terms` command."""
