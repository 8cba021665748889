"""COMET and BLEURT: their released checkpoints, run on the encoders of transformers."""
