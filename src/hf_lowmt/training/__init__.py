"""Mixtures, token-budget batches and the Trainer."""
