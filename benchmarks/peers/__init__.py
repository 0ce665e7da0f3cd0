"""The same jobs done well with other libraries. Nothing here imports textkin."""
