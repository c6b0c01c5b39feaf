"""One small reader for each kind of label file."""
