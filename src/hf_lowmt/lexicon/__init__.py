"""What is learned from text about how two languages differ."""
