"""Reading the input onto the engine."""
