"""Ships in the package as `hf_lowmt.demo_files`."""
