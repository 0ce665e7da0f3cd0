"""Meaning: what a sentence model reads of a text, running the model, and joining it with the terms."""
