"""The matcher: one specific object, with its pose."""
