"""Running a model over many pictures."""
