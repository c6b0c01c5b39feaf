"""Building a matcher's template from a picture."""
