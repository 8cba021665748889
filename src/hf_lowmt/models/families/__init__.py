"""One module for each kind of checkpoint, all behind `base.Family`."""
