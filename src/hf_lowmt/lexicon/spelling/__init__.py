"""The spelling model: how a small language differs from its big neighbour."""
