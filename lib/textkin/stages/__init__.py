"""The steps that commands share. Each takes a `Context` and a frozen config."""
