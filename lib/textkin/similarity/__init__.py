"""Exact nearest neighbours, and the measures that rank them."""
