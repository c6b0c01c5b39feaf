"""Files, images and video."""
