"""The `datasets.map` transforms."""
