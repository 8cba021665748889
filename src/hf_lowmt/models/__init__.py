"""Model presets, their vocabularies and their saved folders."""
