"""Training, checkpoints and the one-call predictor."""
