"""Reading lists of terms."""
