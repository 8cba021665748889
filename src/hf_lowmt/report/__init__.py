"""Presenting finished runs."""
