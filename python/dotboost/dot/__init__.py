"""Dominant orientation templates, which the detector and the matcher share."""
