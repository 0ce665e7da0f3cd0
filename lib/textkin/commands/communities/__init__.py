"""The `communities` command."""
