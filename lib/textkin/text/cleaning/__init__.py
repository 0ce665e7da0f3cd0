"""Undoing what programs do to a text."""
