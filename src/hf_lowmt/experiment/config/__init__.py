"""What an experiment consists of. Configs are immutable, and do no work of their own accord."""
