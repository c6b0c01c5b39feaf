"""Boxes, outlines and affine maps."""
