"""The context prior: a forest that says where to look."""
