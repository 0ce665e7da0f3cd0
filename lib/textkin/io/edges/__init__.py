"""Reading graphs from edge lists."""
