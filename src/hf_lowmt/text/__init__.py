"""Language codes, kinds of characters and comparison of sentences."""
