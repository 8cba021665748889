"""Scores: strings in, numbers out."""
