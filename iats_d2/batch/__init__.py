"""Reading many files: finding them, resuming, and writing their results. It needs no PyTorch."""
