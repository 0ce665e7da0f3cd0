"""Finding groups of documents, and describing them."""
