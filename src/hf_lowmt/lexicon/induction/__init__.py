"""Inducing a dictionary from text with no translation."""
