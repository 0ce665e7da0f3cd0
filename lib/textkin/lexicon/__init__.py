"""Terms and what they mean: finding them in documents, looking them up in a wordnet, and grouping them."""
