"""Scoring results against true labels."""
