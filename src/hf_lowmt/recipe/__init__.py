"""Recipes: their schema, their cached steps and the runner."""
