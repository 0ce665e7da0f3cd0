"""Users' files: where they are, their formats and columns, and exports."""
