"""Random training examples, drawn from datasets and the renderer."""
