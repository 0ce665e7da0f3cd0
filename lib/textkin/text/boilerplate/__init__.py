"""Passages that wrap many texts."""
