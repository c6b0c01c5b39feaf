"""Scores of detections against labels. Nothing here runs a model."""
