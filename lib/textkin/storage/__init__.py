"""Reading what users bring, and writing runs."""
