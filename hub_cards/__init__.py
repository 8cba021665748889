"""Ships in the package as `hf_lowmt.card_templates`."""
