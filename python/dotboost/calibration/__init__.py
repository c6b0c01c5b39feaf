"""From pixels to positions on a plane: a camera's lens, and its slant."""
