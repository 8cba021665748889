"""Recipes: experiments written in YAML, with `extends`, `like`, sweeps and the line of a fault."""
