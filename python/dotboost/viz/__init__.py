"""Pictures of results, data and models."""
