"""Units of work. A step holds all that its output depends on, and is stored under its digest."""
