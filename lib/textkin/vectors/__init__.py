"""From terms to the vectors that documents are compared by."""
