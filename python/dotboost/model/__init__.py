"""What the three models share: their base class and their results."""
