"""Training: configs, the trainer, its solver and its checkpoints."""
