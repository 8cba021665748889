"""The schema of a recipe: its entries, and how a file becomes a checked plan."""
