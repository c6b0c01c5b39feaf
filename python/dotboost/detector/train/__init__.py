"""Training a detector. `pipeline` names the steps."""
