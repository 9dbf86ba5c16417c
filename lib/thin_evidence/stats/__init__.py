"""The measures and the inference."""
