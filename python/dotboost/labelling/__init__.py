"""Labelling a folder of images while a detector learns from the labels and suggests more."""
