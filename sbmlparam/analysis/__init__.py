"""What a fit predicts."""
