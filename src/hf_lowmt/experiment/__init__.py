"""Experiments: typed configs, the immutable steps that they lead to, and the folder of a run."""
