"""The fast forward pass on a model's own weights, which training and decoding share."""
