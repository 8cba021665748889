"""`train`: from what a user has to a run."""
