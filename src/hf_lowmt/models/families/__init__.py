"""One module for each kind of checkpoint, with its `Processor` and its `Architecture`."""
