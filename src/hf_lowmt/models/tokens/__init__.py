"""A checkpoint's vocabulary, in each of the file formats that it can have."""
