"""The category detector: a cascade of boosted templates, then a verifier."""
