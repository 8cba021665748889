"""`hf-lowmt inspect`: what a corpus holds, and what to mend before training on it."""
