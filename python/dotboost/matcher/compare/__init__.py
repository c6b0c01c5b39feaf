"""Comparing a part with its good samples, pixel by pixel."""
