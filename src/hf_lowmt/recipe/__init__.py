"""Recipes: running one, and what its run folder shows."""
