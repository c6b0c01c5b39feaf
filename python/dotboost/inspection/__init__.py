"""Words and pictures that explain a data set or a model."""
