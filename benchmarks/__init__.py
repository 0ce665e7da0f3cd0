"""textkin measured beside its peers. Run with `scripts/bench [SECTION...]`."""
