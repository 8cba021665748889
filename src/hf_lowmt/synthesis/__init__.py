"""Corpora that a model makes."""
